import { limits, type RecordedEvent } from 'indextable';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { collect, latest } from '../support/apps.js';
import { nested, times } from '../support/outcomes.js';
import { stores } from '../support/stores.js';
import { openThings, set } from './things.js';

describe.for(stores.filter(({ available }) => available))('on the $name store', (store) => {
  test('an awkward row reads the same from the cache, the store, an entry and a rebuild', async () => {
    const fields = {
      _id: 1,
      'a.b': 2,
      $set: { $date: 3 },
      ['__proto__']: { x: 4 },
      '': 5,
      'n\0l': '\ud800',
      big: 2 ** 60,
    };
    const given = { ...fields, gone: undefined, zero: -0, at: new Date(-1e14), list: [undefined, -0, [new Date(1)]] };
    const kept = { ...fields, zero: 0, at: new Date(-1e14), list: [null, 0, [new Date(1)]] };
    const seen: unknown[] = [];
    const definition = {
      on: { Set: (row: object | null) => (row ? (seen.push(structuredClone(row)), row) : given) },
      indexes: { byAt: { key: ['at', 'a.b', '_id', 'zero'], copy: 'all' }, some: { key: '_id', copy: ['__proto__'] } },
    };
    const options = { store: store.fresh() };
    const expectKept = async ({ app, table, rowOf }: Awaited<ReturnType<typeof openThings>>) => {
      await app.import([set('a')]);
      const stored = await rowOf('a');
      const copied = (await table.index.byAt!.list([kept.at, 2, 1, -0])).items[0]?.row;
      for (const row of [stored, copied, seen.pop()]) {
        expect(Object.fromEntries(Object.entries(row!).map(([name, value]) => [`.${name}`, value]))).toStrictEqual(
          Object.fromEntries(Object.entries(kept).map(([name, value]) => [`.${name}`, value])),
        );
        expect(Object.keys(row!)).toEqual(Object.keys(kept));
      }
      expect(JSON.stringify((await table.index.some!.list(1)).items[0]?.row)).toBe('{"_id":1,"__proto__":{"x":4}}');
    };

    const first = await openThings(definition, options);
    await first.app.import([set('a')]);
    await expectKept(first);
    await first.app.close();
    const restarted = await openThings(definition, options);
    await expectKept(restarted);
    await restarted.app.rebuild('things');
    await expectKept(restarted);
  });

  test('any text can be an id or a key: U+0000, a lone surrogate, nothing, or very much', async () => {
    const texts = ['', '\0', 'a', 'a\0', 'a\0b', 'a b', '\ud800', '\ud801', 'é'.repeat(1_000), `${'é'.repeat(1_000)}x`];
    const { app, table } = await openThings(
      { id: ({ data }: { data: { text: string } }) => data.text, indexes: { byText: { key: 'text', unique: true } } },
      { store: store.fresh() },
    );
    await app.import(texts.map((text) => set('any', { text })));
    for (const text of texts) {
      expect(await table.get(text, latest)).toEqual({ id: text, row: { text } });
      expect(await table.index.byText!.get(text)).toEqual({ id: text, row: { text } });
    }
    expect((await collect(table.scan())).map(({ id }) => id).sort()).toEqual(texts.toSorted());
  });

  test('values order as null, booleans, numbers, dates, then strings by code point, and ties go by id', async () => {
    const values = [null, false, true, -1, 9, 10, new Date(0), '10', '9', 'Z', 'a', '\uffff', '😀', '😀'];
    const { app, table } = await openThings(
      {
        on: { Set: (_: unknown, { data }: { data: number }) => ({ all: true, value: values[data] }) },
        indexes: { sorted: { key: 'all', sort: 'value' } },
      },
      { store: store.fresh() },
    );
    await app.import(values.map((_, at) => set(at, at)).reverse());
    expect((await table.index.sorted!.ids(true, latest)).items).toEqual(times(values.length, String));
  });

  test('rows at the limits of size, depth and entries are stored and found', async () => {
    const rows = {
      large: { text: '€'.repeat(limits.rowBytes - 100), key: 1 },
      deep: { ...nested(limits.nesting), key: 2 },
      wide: { many: times(limits.entriesPerRow - 1, Number) },
    };
    const { app, table, rowOf } = await openThings(
      {
        on: { Set: (_row: unknown, _event: unknown, { id }: { id: keyof typeof rows }) => rows[id] },
        indexes: { copies: { key: 'key', copy: 'all' }, byMany: { key: 'many' } },
      },
      { store: store.fresh() },
    );
    await app.import(Object.keys(rows).map((id) => set(id)));
    for (const [id, row] of Object.entries(rows)) expect(await rowOf(id)).toEqual(row);
    expect((await table.index.copies!.list([])).items.map(({ row }) => row)).toEqual([rows.large, rows.deep]);
    expect(await table.index.byMany!.count([])).toBe(limits.entriesPerRow - 1);
  });

  test('a thousand events of 100 KB at once commit, in as many batches as that takes', async () => {
    let batches = 0;
    const { app, table } = await openThings(
      { indexes: { byKey: { key: 'key' } } },
      { store: store.fresh(), onActivity: ({ type }) => (batches += Number(type === 'batch')) },
    );
    const text = 'x'.repeat(100_000);
    await app.pause('things');
    await app.import(times(1_000, (n) => set(n, { key: 1, text })));
    await app.resume('things');

    expect(await table.index.byKey!.count(1, latest)).toBe(1_000);
    expect(batches).toBeGreaterThan(1);
    const items = await collect(table.index.byKey!.iterate(1));
    expect(items.filter(({ row }) => (row as { text: string }).text === text)).toHaveLength(1_000);
  });
});

describe("a row's id", () => {
  const streams = ['thing-1', 'thing-a-b', 'things-2', 'other-3', 'thing'];
  test.for([
    ['follows the category', {}, ['1', 'a-b']],
    ['follows any of several categories', { category: ['thing', 'thing-a', 'other'] }, ['1', '3', 'b']],
    ["is the stream's name without a category", { category: undefined }, streams.toSorted()],
    ['may be a number', { id: () => 1.5 }, ['1.5']],
    [
      'may be several, each of which sees the event once',
      { id: ({ streamId }: RecordedEvent) => (streamId === '1' ? [7, '7', 'x'] : []) },
      ['7', 'x'],
    ],
    ['may be none', { id: ({ streamId }: RecordedEvent) => (streamId === '1' ? null : undefined) }, []],
  ] as const)('%s', async ([, definition, ids]) => {
    const on = {
      Set: (row: { calls: number } | null, _: unknown, { id }: { id: string }) => ({
        id,
        calls: (row?.calls ?? 0) + 1,
      }),
    };
    const { app, table } = await openThings({ on, ...definition });
    await app.import(streams.map((stream) => ({ ...set(0), stream })));
    const calls = ids[0] === '1.5' ? 2 : 1;
    expect(await collect(table.scan(latest))).toEqual(ids.map((id) => ({ id, row: { id, calls } })));
  });
});

test("a handler sees the whole event, with its schema's output as the data", async () => {
  const { app, rowOf } = await openThings({
    events: { Set: z.object({ at: z.coerce.date() }) },
    on: { Set: (_: unknown, event: RecordedEvent) => event },
  });
  const [at, recordedAt, metadata] = [new Date(1_000), new Date(2_000), { by: 'ada' }];
  const { position } = await app.import([{ ...set('a', { at }), recordedAt, metadata }]);
  expect(await rowOf('a')).toEqual({
    ...{ type: 'Set', data: { at }, stream: 'thing-a', streamId: 'a' },
    ...{ revision: 0, position, recordedAt, metadata },
  });
});

test('several arrays give an entry per combination, and where looks into an array', async () => {
  const { app, table } = await openThings({ indexes: { pairs: { key: ['a', 'b'], where: { a: 1, gone: null } } } });
  const row = { a: [1, 2, null], b: ['x', 'y'] };
  await app.import([set('in', row), set('out', { ...row, a: [2] }), set('gone', { ...row, gone: true })]);
  const { items } = await table.index.pairs!.keys([], latest);
  expect(items.map(({ key, count }) => `${key}: ${count}`)).toEqual(['1,x: 1', '1,y: 1', '2,x: 1', '2,y: 1']);
});

test.for([
  ['a new object', z.looseObject({})],
  ['a frozen object', z.looseObject({}).readonly()],
  ['an object without a prototype', z.any().transform((row) => Object.assign(Object.create(null), row))],
])('a row is plain, read-only and the handler’s own where its schema gives %s', async ([, row]) => {
  const given = { gone: undefined, zero: -0, at: new Date(1), list: [{ n: 1 }] };
  const seen = [];
  const on = { Set: (current) => (current ? (seen.push(current), current) : given) };
  const { app, rowOf } = await openThings({ row, on });
  await app.import(Array.from({ length: 50 }, () => set('a')));
  await rowOf('a');

  // A handler that returns its row runs once more, on a copy.
  const kept = seen.at(-2);
  expect(Object.entries(kept)).toEqual(Object.entries({ zero: 0, at: new Date(1), list: [{ n: 1 }] }));
  expect(Object.getPrototypeOf(kept)).toBe(Object.prototype);
  expect([kept, kept.list, kept.list[0], given, given.list].map(Object.isFrozen)).toEqual([
    true,
    true,
    true,
    false,
    false,
  ]);
  expect(() => kept.at.setTime(2)).toThrow('read-only');
});

test('a handler that changes an event’s time changes no other event’s', async () => {
  const on = { Set: (_, { recordedAt }) => ({ at: new Date(recordedAt), later: recordedAt.setUTCFullYear(2030) }) };
  const { app, rowOf } = await openThings({ on });
  const recordedAt = new Date('2020-01-01T00:00:00Z');
  await app.import(['a', 'b'].map((id) => ({ ...set(id), recordedAt })));

  expect((await rowOf('b')).at).toEqual(recordedAt);
});
