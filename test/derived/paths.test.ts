import { defineAggregate, defineApp, defineEvents, defineProjection, limits } from 'indextable';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { latest, openApp } from '../support/apps.js';
import { eventually, expectError, tally, times } from '../support/outcomes.js';
import { customersWith, events, groupsOf, idsOf, joined, line, order, ordersWith, tableOf } from './market.js';

async function opened(options: object, history: ReturnType<typeof order>[]) {
  const app = await openApp(ordersWith(options));
  await app.import(history);
  return app;
}

test('paths through one array stay paired, and a condition through it picks elements', async () => {
  const where = { 'lines.kind': { not: 'gift' } };
  const app = await opened(
    {
      indexes: {
        pairs: { key: ['lines.seller', 'lines.cents'] },
        picked: { key: 'lines.seller', where },
        whole: { key: 'status', where },
      },
      totals: {
        bySeller: { key: 'lines.seller', sum: ['day', 'lines.cents'] },
        paid: { key: [], sum: ['lines.cents'], where },
      },
    },
    [order(1, { lines: [line('s', 5), line('t', 7, 'gift'), line('s', 5)] }), order(2, { lines: [line('s', 1)] })],
  );
  const { items } = await tableOf(app).index.pairs!.keys([], latest);
  expect(items.map(({ key }) => String(key))).toEqual(['s,1', 's,5', 't,7']);
  expect([await idsOf(app, 'picked', 's'), await idsOf(app, 'picked', 't')]).toEqual([['1', '2'], []]);
  expect(await idsOf(app, 'whole')).toEqual(['2']);
  expect(await idsOf(app, 'pairs', 's', { where: { 'lines.kind': 'gift' } })).toEqual([]);
  expect(await groupsOf(app, 'bySeller')).toEqual([
    ['s', 2, 2, 11],
    ['t', 1, 1, 7],
  ]);
  expect(await groupsOf(app, 'paid')).toEqual([[[], 2, 11]]);
});

test("a plain value for the key's own list keeps every entry of the rows that have it", async () => {
  const indexes = {
    beside: { key: 'tags', where: { tags: 'x' } },
    only: { key: 'tags', where: { tags: { in: ['x'] } } },
  };
  const app = await opened({ indexes }, [order(1, { tags: ['x', 'y'] }), order(2, { tags: ['y'] })]);
  expect([await idsOf(app, 'beside', 'y'), await idsOf(app, 'only', 'y')]).toEqual([['1'], []]);
});

test('a top-level field with a dot in its name wins over the path', async () => {
  const row = z.object({ a: z.object({ b: z.string() }), 'a.b': z.number() });
  const on = { OrderSet: () => ({ a: { b: 'nested' }, 'a.b': 7 }) };
  const app = await opened({ row, on, indexes: { by: { key: 'a.b' } } }, [order(1)]);
  expect((await tableOf(app).index.by!.keys([], latest)).items).toEqual([{ key: 7, count: 1 }]);
});

test('a filtered page ends early with a cursor, and a count reads on', async () => {
  const last = limits.entriesPerFilteredPage + 50;
  const history = times(last + 1, (day) => order(day, { day, status: day === 3 || day === last ? 'paid' : 'open' }));
  const app = await opened({ indexes: { byDay: { key: 'day', copy: ['status'] } } }, history);
  const [{ byDay }, where] = [tableOf(app).index, { status: 'paid' }];
  const first = await byDay!.explain([], { ...latest, where });
  expect(first).toMatchObject({ items: [{ id: '3' }], hops: 1, entriesRead: limits.entriesPerFilteredPage });
  expect(await byDay!.ids([], { where, cursor: first.cursor })).toEqual({ items: [String(last)], cursor: null });
  expect(await byDay!.count([], { where })).toBe(2);
});

test('a filtered watch follows a field that the index does not copy, and a watch of totals follows its key', async () => {
  const options = { indexes: { byDay: { key: 'day', copy: [] } }, totals: { byStatus: { key: 'status' } } };
  const app = await opened(options, [order(1), order(2)]);
  const [pages, groups]: [unknown[], unknown[]] = [[], []];
  const watch = tableOf(app).index.byDay!.watch(1, { ...latest, where: { status: 'paid' } });
  watch.subscribe(({ items }) => pages.push(items));
  tableOf(app)
    .totals.byStatus!.watch('paid', latest)
    .subscribe(({ items }) => groups.push(items.map(({ count }) => count)));
  // Twice, as the first commit that a watch hears of has it read again whatever changed.
  for (const id of [1, 2]) {
    await eventually(() => expect([pages.length, groups.length]).toEqual([id, id]));
    await app.import([order(id, { status: 'paid' })]);
  }
  await eventually(() => expect(pages.at(-1)).toEqual(['1', '2'].map((id) => ({ id, row: { day: 1 } }))));
  await eventually(() => expect(groups).toEqual([[], [1], [2]]));
});

test('a unique rule takes a path', async () => {
  const Lines = z.object({ lines: z.array(z.object({ seller: z.string(), cents: z.number() })) });
  const aggregate = defineAggregate({
    ...{ name: 'order', events, state: Lines, on: { OrderSet: (_, { data }) => data } },
    unique: { seller: { key: 'lines.seller' } },
  }).command('Set', {
    input: z.object({ id: z.number(), seller: z.string() }),
    id: ({ id }) => id,
    decide: (_, { id, seller }) => [order(id, { lines: [line(`own ${id}`, 1), line(seller, 1)] }) as never],
  });
  const app = await openApp(defineApp({ aggregates: [aggregate] }));
  const outcomes = await tally(['s', 's', 't'].map((seller, id) => app.dispatch('Set', { id, seller })));
  expect(outcomes).toEqual({ ok: 2, 'duplicate-key': 1 });
});

test.for([
  [
    'arrays that combine in too many ways',
    { key: 'tags', sum: ['lines.cents'] },
    /more than 1000000 ways in totals "t"/,
  ],
  ['text to add', { key: [], sum: ['extra'] }, /"extra" holds a string, which totals "t" cannot add/],
] as const)('an event that gives a row %s fails, by name', async ([, t, message]) => {
  const large = { tags: times(1_001, String), lines: times(1_001, () => line('s', 1)), extra: 'text' };
  const app = await opened({ totals: { t } }, [order(1, large)]);
  await expectError(groupsOf(app, 't'), 'halted', message);
});

test('any number of elements may add to a few groups', async () => {
  const lines = times(2 * limits.entriesPerRow, (at) => line(`s${at % 2}`, 0.1));
  const app = await opened({ totals: { t: { key: 'lines.seller', sum: ['lines.cents'] } } }, [order(1, { lines })]);
  expect(await groupsOf(app, 't')).toEqual([
    ['s0', 1, 1_000],
    ['s1', 1, 1_000],
  ]);
});

test.for([
  [{ statsu: 'a' }, 'unknown field "statsu"'],
  [{ 'lines.cent': 1 }, 'known: lines.seller, lines.cents, lines.kind'],
  [{ 'day.of.week': 1 }, 'unknown field "day.of.week"'],
  [{ lines: 1 }, '"lines" holds objects'],
  [{ day: '1' }, '"day" is a number, so a string would never match it'],
  [{ day: { in: [1, '2'] } }, 'would never match'],
  [{ day: { above: 1 } }, 'unknown option "above"'],
  [{ day: [1, 2] }, 'It is an Array'],
  [{ day: undefined }, 'It is undefined'],
  [{ day: { not: undefined } }, '"not" without a value'],
  [{ day: { from: null } }, '"from" must be'],
  [{ day: { in: times(limits.valuesPerCondition + 1, Number) } }, 'at most 10000'],
] as const)('a wrong where is refused in a query and in a definition: %#', async ([where, message]) => {
  const app = await openApp(ordersWith({ indexes: { by: { key: 'day' } } }), { workers: false });
  await expectError(idsOf(app, 'by', [], { where }), 'invalid-input', message);
  await expectError(() => ordersWith({ totals: { t: { key: [], where } } }), 'invalid-definition', message);
});

const { customer } = joined().joins;
test.for([
  [{ totals: { t: { key: [], sum: ['status'] } } }, '"status" is a string, but must be a number'],
  [{ totals: { t: { key: [], sums: ['day'] } } }, 'unknown option "sums"'],
  [{ totals: { t: { sum: ['day'] } } }, '"key" must be'],
  [{ computed: { day: () => 1 } }, 'the row has a field "day"'],
  [{ computed: { month: 'day' } }, '"month" must be a function'],
  [{ computed: { month: () => 1 }, indexes: { i: { key: 'day', copy: ['month'] } } }, 'unknown field "month"'],
  [{ joins: { status: customer } }, 'the row has a field of that name'],
  [{ joins: { c: { ...customer, by: 'customer' } } }, 'unknown field "customer"'],
  [{ joins: { c: { ...customer, copy: ['town'] } } }, 'copy: unknown field "town"'],
  [{ joins: { c: { ...customer, from: 'customers' } } }, '"from" must be what defineProjection gives'],
  [joined(customersWith({ onError: 'park' })), '"customers" parks events'],
  [{ ...joined(), indexes: { i: { key: 'customer.town' } } }, 'known: customer.city, customer.name'],
] as const)('a mistake in a definition is refused by name: %#', async ([options, message]) => {
  await expectError(() => ordersWith(options), 'invalid-definition', message);
});

test("an entry's copy follows a sort field from missing to null", async () => {
  const row = z.object({ status: z.string(), fee: z.number().nullish() });
  const fees = defineProjection({
    ...{ name: 'fees', version: 1, events: defineEvents({ Set: row }), row },
    on: { Set: (_, { data }) => data },
    indexes: { byStatus: { key: 'status', sort: 'fee', copy: [] } },
  });
  const app = await openApp(defineApp({ projections: [fees] }));
  for (const data of [{ status: 'paid' }, { status: 'paid', fee: null }, { status: 'paid' }]) {
    await app.import([{ stream: 'fee-1', type: 'Set', data }]);
    expect((await app.query(fees).index.byStatus.list('paid', latest)).items).toEqual([{ id: 'fee-1', row: data }]);
  }
});
