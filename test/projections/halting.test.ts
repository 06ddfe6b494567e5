import { defineApp, limits, type Activity } from 'indextable';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { latest, openApp, setUps } from '../support/apps.js';
import { added, counters, countersWith, domain, events, UNLUCKY, users } from '../support/domain.js';
import { eventually, expectError, nested, times } from '../support/outcomes.js';
import { openThings, set, thingsWith } from './things.js';

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('a malformed event halts its projection alone, just before it, naming stream and position', async () => {
    const heard: Activity[] = [];
    const app = await openApp(domain, { ...(await fresh()), onActivity: (activity) => heard.push(activity) });
    const good = await app.import([added('good')]);
    const { position } = await app.import([{ ...added('bad'), data: { amont: 1 } }], { unchecked: true });
    await app.import([added('later')]);

    const table = app.query(counters);
    const error = await expectError(table.get('later', latest), 'halted', `"counter-bad" at position ${position}`);
    expect(error.details).toEqual({ projection: 'counters', stream: 'counter-bad', position });
    expect((await table.index.byTotal.ids([], { waitFor: good.position })).items).toEqual(['good']);
    expect(await app.status()).toMatchObject({ ok: false, projections: [{}, { state: 'halted' }] });
    await eventually(() => expect(heard).toContainEqual(expect.objectContaining({ type: 'halted' })));

    await app.dispatch('Register', { id: 'ada', email: 'a@x' });
    expect(await app.query(users).get('ada', latest)).toBeDefined();
  });

  test('code that is mended goes on from the event that it failed on', async () => {
    const options = await fresh();
    const broken = await openApp(domain, options);
    await broken.import([added('a'), added('a', UNLUCKY), added('a')]);
    await expectError(broken.query(counters).get('a', latest), 'halted', 'unlucky');
    await broken.close();

    const Added = (row: { total: number } | null, { data }: { data: { amount: number } }) => ({
      total: (row?.total ?? 0) + data.amount,
    });
    const mended = thingsWith({
      name: 'counters',
      category: 'counter',
      events,
      on: { Added },
      indexes: { byTotal: { key: 'total' } },
    });
    const app = await openApp(defineApp({ projections: [mended] }), options);
    expect((await app.query(counters).get('a', latest))?.row.total).toBe(UNLUCKY + 2);
  });

  test('a rebuild fails on an old event that no longer fits, and the old tables go on serving', async () => {
    const options = await fresh();
    const lenient = await openThings({}, options);
    const { position } = await lenient.app.import([set('old', { size: 'large' })]);
    await lenient.rowOf('old');
    await lenient.app.close();

    const { app, rowOf } = await openThings(
      { events: { Set: z.object({ size: z.any().refine((size) => size !== 'large') }) } },
      options,
    );
    await expectError(app.rebuild('things'), 'invalid-event', `"thing-old" at position ${position}`);
    await app.import([set('new', { size: 1 })]);
    expect([await rowOf('old'), await rowOf('new')]).toEqual([{ size: 'large' }, { size: 1 }]);
  });
});

test('an event of a type that nothing handles is skipped unparsed', async () => {
  const app = await openApp(domain);
  await app.import([{ stream: 'counter-a', type: 'Registered', data: 'malformed' }, added('a')], { unchecked: true });
  expect((await app.query(counters).get('a', latest))?.row.total).toBe(1);
});

test('a halted partition does not hold up the rows of the others', async () => {
  const app = await openApp(defineApp({ projections: [countersWith({ partitions: 2 })] }));
  await app.import([added('bad', UNLUCKY), ...times(20, added)]);
  const answers = await Promise.allSettled(times(20, (id) => app.query(counters).get(id, latest)));
  expect(
    new Set(answers.map((answer) => (answer.status === 'rejected' ? answer.reason.code : answer.value?.row.total))),
  ).toEqual(new Set([1, 'halted']));
  await expectError(app.query(counters).index.byTotal.count(1, latest), 'halted');
});

type Row = { count: number; items: number[]; at: Date };
const first: Row = { count: 0, items: [], at: new Date(0) };

/** An app whose second event meets the handler, after some that did nothing wrong. */
async function expectToHalt(
  handler: (row: Row) => unknown,
  message: string | RegExp,
  definition: object = {},
  warmUp = 0,
) {
  const Set = (row: Row | null, { data }: { data: string }) => (data === 'good' ? { ...first } : handler(row!));
  const { app, table } = await openThings({ on: { Set }, ...definition });
  await app.import([...times(warmUp + 1, () => set('a', 'good')), set('a', 'bad')]);
  await expectError(table.get('a', latest), 'halted', message);
  expect((await table.get('a'))?.row).toEqual(first);
}

describe.for([0, 100])('after %i good calls, changing a row in place fails loudly', (warmUp) => {
  test.for([
    ['a field', (row: Row) => (row.count++, row)],
    ['an array', (row: Row) => (row.items.push(1), row)],
    ['an array, behind a copy', (row: Row) => (row.items.push(1), { ...row })],
    ['a date', (row: Row) => (row.at.setFullYear(2000), row)],
  ] as const)('%s', ([, handler]) => expectToHalt(handler, /read.only|not extensible/, {}, warmUp));
});

test('so it does outside strict mode, where JavaScript itself says nothing', () =>
  expectToHalt(new Function('row', 'row.count++; return row') as () => Row, 'read-only'));

const indexed = (index: object) => ({ indexes: { byItem: { key: 'items', ...index } } });

test.for([
  ['returns nothing', (): void => {}, 'returned undefined, not a row or null'],
  ['is async', () => Promise.reject(new Error('late')), 'returned a Promise'],
  ['returns an array', (): number[] => [], 'not a plain object'],
  ['gives a row that does not fit', () => ({ count: '1' }), 'count', { row: z.looseObject({ count: z.number() }) }],
  ['gives NaN', () => ({ count: NaN }), 'holds NaN'],
  ['gives an invalid date', () => ({ at: new Date(NaN) }), 'an invalid Date'],
  ['gives a Set', () => ({ items: new Set() }), 'holds a Set'],
  ['gives an object as a key', () => ({ items: [{}] }), '"items" holds an object', indexed({})],
  ['gives too large a row', () => ({ text: 'x'.repeat(limits.rowBytes) }), `the limit is ${limits.rowBytes}`],
  ['gives too deep a row', () => nested(limits.nesting + 1), `deeper than ${limits.nesting}`],
  ['gives too many entries', () => ({ items: times(limits.entriesPerRow + 1, Number) }), '10001 entries', indexed({})],
  ['gives too many copies', () => ({ items: times(5_000, Number) }), 'entries copy about', indexed({ copy: 'all' })],
] as const)('a handler that %s halts, saying so', ([, handler, message, definition]) =>
  expectToHalt(handler, message, definition),
);

test.for([
  ['an object', {}, 'not an object'],
  ['a list with a gap', ['a', undefined], 'not undefined'],
  ['too long a text', 'x'.repeat(limits.nameLength + 1), `at most ${limits.nameLength}`],
] as const)('an id that is %s halts, saying so', async ([, id, message]) => {
  const { app, table } = await openThings({ id: () => id });
  await app.import([set('a')]);
  await expectError(table.get('a', latest), 'halted', message);
});
