import { randomUUID } from 'node:crypto';
import { defineAggregate, defineApp, defineProjection } from 'indextable';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { openThings, set, thingsWith } from '../projections/things.js';
import { latest, openApp, setUps } from '../support/apps.js';
import { counter, events, user } from '../support/domain.js';
import { expectError, times } from '../support/outcomes.js';
import { stores } from '../support/stores.js';

const merging = { Set: (row: object | null, { data }: { data: object }) => ({ ...row, ...data }) };

describe.for(stores.filter(({ available }) => available))('on the $name store', ({ fresh }) => {
  test.for<[string, z.ZodType]>([
    ['price', z.object({ price: z.number().transform((n) => n * 100) })],
    ['ref', z.object({ ref: z.string().default(() => randomUUID()) })],
  ])('a row schema that would change %s on every run is refused, naming it', async ([field, row]) => {
    const { app, rowOf } = await openThings({ row, on: merging }, { store: fresh() });
    await app.import([set('a', { price: 2 }), set('a', { name: 'x' })]);
    await expectError(rowOf('a'), 'halted', `changes "${field}" each time`);
  });

  test('one that changes a value only once is fine', async () => {
    const row = z.object({ name: z.string().trim().toLowerCase(), tags: z.array(z.string()).default([]) });
    const { app, rowOf } = await openThings({ row, on: merging }, { store: fresh() });
    await app.import([set('a', { name: ' Ada ' }), set('a', {})]);
    expect(await rowOf('a')).toEqual({ name: 'ada', tags: [] });
  });

  test("a key or bound of another type than its field's is refused", async () => {
    const row = z.object({ n: z.number(), at: z.coerce.date().nullable(), either: z.union([z.string(), z.number()]) });
    const indexes = { byN: { key: 'n', sort: 'at', unique: true }, byEither: { key: 'either' } };
    const { table } = await openThings({ row, indexes }, { store: fresh() });
    const { byN, byEither } = table.index;
    for (const bound of ['from', 'to', 'prefix']) {
      await expectError(byN!.list(1, { [bound]: '2024-01-01' }), 'invalid-input', '"at" is a date');
    }
    await expectError(byN!.get('1'), 'invalid-input', '"n" is a number');
    await expectError(byN!.count([], { from: '1' }), 'invalid-input', '"n" is a number');
    await expectError(byEither!.ids(true), 'invalid-input', 'a string or a number');
    expect([await byN!.count(1, { from: null, to: new Date() }), await byEither!.count('1')]).toEqual([0, 0]);
    const where = { byN: { key: 'n', where: { at: '2024-01-01' } } };
    await expectError(() => thingsWith({ row, indexes: where }), 'invalid-definition', '"at" is a date');
  });
});

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('no handler can change what another sees, live or in a shared rebuild', async () => {
    type Event = { data: number[]; metadata: { seen?: number[] }; recordedAt: Date };
    const sorting = thingsWith({
      name: 'sorting',
      on: {
        Set: (_: unknown, { data, metadata, recordedAt }: Event) => {
          recordedAt.setTime(0);
          Reflect.set(metadata.seen!, 0, 9);
          return { first: data.sort()[0] };
        },
      },
    });
    const Set = (_: unknown, { data, metadata, recordedAt }: Event) => ({ data, metadata, isDated: +recordedAt > 0 });
    const app = await openApp(defineApp({ projections: [sorting, thingsWith({ on: { Set } })] }), await fresh());
    const rows = () =>
      Promise.all(['sorting', 'things'].map(async (name) => (await app.query(name).get('a', latest))?.row));
    const expected = [{ first: 1 }, { data: [3, 1, 2], metadata: { seen: [1] }, isDated: true }];
    await app.import([{ ...set('a', [3, 1, 2]), metadata: { seen: [1] } }]);
    // After these the log reads that event from the store, and no longer from its own memory.
    for (let n = 0; n < 4; n++) await app.import([{ stream: 'other-a', type: 'Filler', data: 'x'.repeat(1_000_000) }]);
    await app.rebuild(['sorting', 'things']);
    expect(await rows()).toEqual(expected);
    await app.import([{ ...set('a', [3, 1, 2]), metadata: { seen: [1] } }]);
    expect(await rows()).toEqual(expected);
  });

  test('a decide that runs again does not meet what it did to its input', async () => {
    const places = await fresh();
    const rival = await openApp(defineApp({ aggregates: [counter] }), places);
    const doubling = counter.command('Double', {
      input: z.object({ amount: z.number() }),
      id: () => 'a',
      async decide(state, input) {
        if (!state) await rival.dispatch('Add', { id: 'a' });
        return [{ type: 'Added', data: { amount: (input.amount *= 2) } }];
      },
    });
    const app = await openApp(defineApp({ aggregates: [doubling] }), places);
    await app.dispatch('Double', { amount: 5 });
    expect((await app.load(counter, 'a')).state).toEqual({ total: 11 });
  });
});

describe('a category', () => {
  const appWith = (category: string | string[], aggregate: typeof user = user) => {
    const on = { Registered: () => ({}) };
    const users = defineProjection({ name: 'users', version: 1, events, category, row: z.object({}), on });
    return () => defineApp({ aggregates: [aggregate], projections: [users] });
  };

  test.for(['users', 'User', 'usre', 'user-', ' user'])(
    '%j beside the aggregate "user" is refused',
    async (category) => {
      await expectError(appWith(category), 'invalid-definition', 'Did you mean "user"');
    },
  );

  test('may name streams that other programs write', () => {
    const unrelated = defineAggregate({ name: 'uses', events, state: z.object({}), on: { Added: () => ({}) } });
    for (const define of [appWith('customer'), appWith(['users', 'user']), appWith('user', unrelated as never)]) {
      expect(define().projections).toHaveLength(1);
    }
  });
});

test.for([
  'if (data.late) row.n++; return { ...row, seen: true };',
  'const same = row; if (data.late) same.n = 7; return data.late ? same : { ...row };',
])('outside strict mode, a change in place is caught however late it comes: %s', async (body) => {
  const Set = (0, eval)(`(row, { data }) => { if (!row) return { n: 0 }; ${body} }`);
  const { app, rowOf } = await openThings({ on: { Set } });
  await app.import([...times(100, () => set('a')), set('a', { late: true })]);
  await expectError(rowOf('a'), 'halted', 'read-only');
});
