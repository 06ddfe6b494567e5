import { expect, test } from 'vitest';
import { CONTROL } from '../../src/cluster/member.js';
import { encodeKey } from '../../src/keys/key-codec.js';
import { latest, openApp } from '../support/apps.js';
import { eventually, expectError, times } from '../support/outcomes.js';
import { around } from '../support/store-spies.js';
import { embedded } from '../support/stores.js';
import { gone, groupsOf, idsOf, line, order, ordersWith, tableOf } from './market.js';

const weekly = (week: (row) => unknown = ({ day }) => Math.floor(day / 7), more: object = {}) =>
  ordersWith({
    computed: { week },
    indexes: { byWeek: { key: 'week' }, byDay: { key: 'day' } },
    totals: { perWeek: { key: 'week' } },
    ...more,
  });
const daily = (more: object = {}) => ordersWith({ indexes: { byDay: { key: 'day' } }, ...more });

test.for([
  ['throws', () => expect.fail('no week'), 'no week'],
  ['gives an object', () => ({}), 'it gave an object'],
  ['waits', () => Promise.reject(new Error('late')), 'it gave a Promise'],
  ['changes its row', (row) => row.lines.reverse().length, 'read only'],
] as const)(
  'one that %s counts as null however it is built, and is a problem until the row is mended',
  async ([, fail, error]) => {
    const store = embedded.fresh();
    const history = (from: number) => [
      order(from, { day: 13, lines: [line('s', 1), line('t', 2)] }),
      order(from + 1, { day: 7 }),
    ];
    const old = await openApp(daily(), { store });
    await old.import(history(0));
    await idsOf(old, 'byDay');
    await old.close();
    const app = await openApp(
      weekly((row) => (row.day === 13 ? fail(row) : 1)),
      { store },
    );
    await idsOf(app, 'byWeek');
    await app.import(history(2));
    for (const step of [async () => {}, () => app.rebuild('orders')]) {
      await step();
      expect([await idsOf(app, 'byWeek'), await groupsOf(app, 'perWeek')]).toEqual([['1', '3'], [[1, 2]]]);
      const problem = new RegExp(`field "week" fails and counts as null for 2 rows, such as "0": .*${error}`);
      expect(await app.status()).toMatchObject({ ok: false, ready: true, problems: [expect.stringMatching(problem)] });
    }
    expect((await tableOf(app).get(1))!.row).not.toHaveProperty('week');
    await app.import([gone('Order', 0), order(2)]);
    await idsOf(app, 'byWeek');
    expect((await app.status()).problems).toEqual([]);
  },
);

test.for(['live', 'rebuilt', 'added'])(
  'one that changed without a new version is refused at start, when it was %s',
  async (way) => {
    const store = embedded.fresh();
    const first = await openApp(way === 'added' ? daily() : weekly(), { store });
    await first.import([order(1, { day: 15 })]);
    await (way === 'rebuilt' ? first.rebuild('orders') : idsOf(first, 'byDay'));
    await first.close();
    expect(await groupsOf(await openApp(weekly(), { store }), 'perWeek')).toEqual([[2, 1]]);
    const changed = ({ day }) => Math.ceil(day / 7);
    await expectError(
      openApp(weekly(changed), { store }),
      'invalid-definition',
      'computed field "week" no longer gives',
    );
    expect(await groupsOf(await openApp(weekly(changed, { version: 2 }), { store }), 'perWeek')).toEqual([[3, 1]]);
  },
);

test('a change that the samples miss is found in the background', async () => {
  const store = embedded.fresh();
  const first = await openApp(weekly(), { store });
  await first.import(times(10, (id) => order(id, { day: id })));
  await idsOf(first, 'byWeek');
  await first.close();
  const app = await openApp(
    weekly(({ day }) => (day === 9 ? 5 : Math.floor(day / 7))),
    { store },
  );
  await eventually(async () =>
    expect((await app.status()).problems).toEqual([expect.stringContaining('If a computed field has changed')]),
  );
});

test('beside old code that lacks it, new code keeps the tables. After a rollback old code takes them away', async () => {
  const store = embedded.fresh();
  const old = await openApp(daily({ partitions: 2 }), { store });
  const config = weekly(undefined, { partitions: 2 });
  const [next, reader] = [await openApp(config, { store }), await openApp(config, { store, workers: false })];
  await idsOf(next, 'byWeek');
  await old.import(times(6, (id) => order(id, { day: 7 })));
  expect([await groupsOf(reader, 'perWeek'), (await idsOf(old, 'byDay')).length]).toEqual([[[1, 6]], 6]);
  await expectError(old.verify('orders'), 'not-ready', 'other computed fields');

  const [catalog] = await (await embedded.open(store)).get(CONTROL, [encodeKey('catalog', 'orders')]);
  await next.close();
  const { position } = await old.import([order(6, { day: 7 })]);
  expect(await idsOf(old, 'byDay')).toHaveLength(7);
  // A reader may find the checkpoints moved before it finds the catalog changed.
  let isBehind = true;
  around('get', async (proceed) =>
    (await proceed()).map((value) => (isBehind && value?.generations ? catalog : value)),
  );
  const total = () => tableOf(reader).totals.perWeek!.get(1, { waitFor: position, timeout: 300 });
  await expectError(total(), 'timeout');
  isBehind = false;
  await eventually(() => expectError(total(), 'not-ready'));
  await openApp(config, { store });
  expect(await tableOf(reader).totals.perWeek!.get(1, latest)).toMatchObject({ count: 7 });
  expect((await reader.status()).projections[0]!.generation).toBe(1);
});

test('an inline projection gets a generation of its own for one, so that old code goes on refusing commands', async () => {
  const store = embedded.fresh();
  const on = { OrderSet: (_, { data }) => (data.day < 0 ? expect.fail('no such day') : data) };
  const old = await openApp(daily({ inline: true, on }), { store });
  await old.import([order(1, { day: 7 })]);
  const next = await openApp(weekly(undefined, { inline: true, on }), { store });
  expect(await groupsOf(next, 'perWeek')).toEqual([[1, 1]]);
  await old.status();
  for (const app of [old, next]) await expectError(app.import([order(2, { day: -1 })]), 'handler-failed');
});
