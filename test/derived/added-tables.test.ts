import { MongoClient } from 'mongodb';
import { describe, expect, onTestFinished, test } from 'vitest';
import { gateFill, gateScans } from '../rebuild/gate.js';
import { latest, openApp, setUps } from '../support/apps.js';
import { HOUR, shiftClock } from '../support/clock.js';
import { eventually, expectError, times } from '../support/outcomes.js';
import { around, failNextCommit, touches } from '../support/store-spies.js';
import { embedded, mongodb } from '../support/stores.js';
import { createWrappedApp } from '../support/wrapped-app.js';
import { repeatedly } from '../workers/expectations.js';
import { customer, gone, groupsOf, idsOf, joined, order, ordersWith, tableOf } from './market.js';

const plain = { ...joined(), partitions: 2, indexes: { by: { key: 'status' } } };
const grown = { ...plain, indexes: { by: { key: 'day' } }, totals: { days: { key: 'customer.city', sum: ['day'] } } };
const statusOf = async (app) => (await app.status()).projections[0];

/** Ten orders from Lyon, of which order n has day n. */
async function deployed(options: object, config: object = plain) {
  const app = await openApp(ordersWith(config), options);
  await app.import([customer('a', 'Lyon'), ...times(10, (day) => order(day, { day }))]);
  await idsOf(app, 'by');
  return app;
}

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test.for([
    ['before the scan reads them', () => gateScans('.g1.rows')],
    ['after the scan has read them', () => gateFill(2)],
  ] as const)(
    'a changed index and new totals come from the rows, also from those that change %s',
    async ([, gated]) => {
      const options = await fresh();
      const old = await deployed(options);
      let folded = 0;
      const on = {
        OrderSet: (_, { data }) => (data.status === 'open' && data.day > 3 && folded++, data),
        OrderGone: () => null,
      };
      const gate = gated();
      const next = await openApp(ordersWith({ ...grown, on }), { ...options, repair: false });
      await gate.reached;
      const before = folded;
      const paid = (id: number, day: number) => order(id, { day, status: 'paid' });
      for (const event of [
        paid(1, 20),
        paid(1, 30),
        gone('Order', 2),
        gone('Order', 9),
        paid(99, 10),
        customer('a', 'Oslo'),
      ]) {
        await old.import([event]);
        await tableOf(old).index.by!.count([], latest);
      }
      const lost = failNextCommit('.totals.days.2', 'outcome-unknown');
      gate.open();

      expect(await idsOf(next, 'by')).toEqual(['0', '3', '4', '5', '6', '7', '8', '99', '1']);
      expect([await groupsOf(next, 'days'), lost.happened, folded]).toEqual([[['Oslo', 9, 73]], true, before]);
      await next.close();
      // Old code keeps what it does not declare, and still reads its own index of the same name.
      await old.import([paid(0, 7)]);
      expect(await idsOf(old, 'by', 'paid')).toEqual(['0', '1', '99']);
      const reader = await openApp(ordersWith(grown), { ...options, workers: false });
      expect([await groupsOf(reader, 'days'), (await statusOf(reader)).generation]).toEqual([[['Oslo', 9, 80]], 1]);
    },
  );
});

test('an inline writer that has heard of nothing keeps a table that was added during its commit', async () => {
  const store = embedded.fresh();
  await (await deployed({ store })).close();
  const views: unknown[] = [];
  let beforeCommit = async () => {};
  const unaware = async (method, real, args) => {
    if (method === 'commit' && touches(args[0], '.rows')) await beforeCommit();
    return method === 'scan' && args[0].name.endsWith('control') ? (views[0] ??= real(...args)) : real(...args);
  };
  const interceptors = {
    store: (method, real, args) => (/commit|scan/.test(method) ? unaware(method, real, args) : real(...args)),
  };
  const writer = await createWrappedApp(
    ordersWith({ ...plain, inline: true }),
    { store, workers: false },
    interceptors,
  );
  onTestFinished(() => writer.close());

  let written: Promise<unknown> | undefined;
  around('commit', async (proceed, { guards = [] }) => {
    if (written || !guards.some(({ value }) => value.edition)) return proceed();
    let attached: ReturnType<typeof proceed> | undefined;
    beforeCommit = async () => void (await (attached ??= proceed()));
    await (written = writer.import([order(1, { day: 101 })]));
    return attached!;
  });
  const next = await openApp(ordersWith({ ...grown, inline: true }), { store });
  await eventually(() => written ?? expect.fail('not yet'));
  expect(await groupsOf(next, 'days')).toEqual([['Lyon', 10, 145]]);
});

test('a row that does not fit an added index fails the build by name, and the rest goes on', async () => {
  const store = embedded.fresh();
  const old = await deployed({ store });
  await old.import([order(5, { extra: { an: 'object' } })]);
  await idsOf(old, 'by');
  const next = await openApp(ordersWith({ ...plain, indexes: { ...plain.indexes, byExtra: { key: 'extra' } } }), {
    store,
  });
  await expectError(idsOf(next, 'byExtra'), 'halted', /Row "5" .* "extra" holds an object/);
  await next.import([order(10)]);
  expect(await idsOf(next, 'by')).toHaveLength(11);
});

test.for([{}, { onError: 'park' }, { inline: true }])(
  'an index that was taken out does not stand in the way of a row: %o',
  async (mode) => {
    const store = embedded.fresh();
    await (await deployed({ store }, { ...mode, indexes: { ...plain.indexes, byExtra: { key: 'extra' } } })).close();
    const app = await openApp(ordersWith({ ...mode, indexes: plain.indexes }), { store });
    const writer = await openApp(ordersWith({ ...mode, indexes: plain.indexes }), { store, workers: false });
    await eventually(() => writer.import([order(10, { extra: {} })]));
    await eventually(async () => expect(await idsOf(app, 'by')).toHaveLength(11));
    expect(await app.status()).toMatchObject({ problems: [], unused: [] });
  },
);

test.for(['after a day', 'with drop'])('tables that no definition has any more are listed, and go %s', async (when) => {
  const store = embedded.fresh();
  const tables = async () =>
    (await (await embedded.open(store)).listTables()).filter((name) => /index\.|totals/.test(name));
  await (await deployed({ store })).close();
  const next = await openApp(ordersWith(grown), { store });
  await groupsOf(next, 'days');
  expect((await next.status()).unused).toMatchObject([{ generation: 1, tables: ['indextable.orders.g1.index.by'] }]);
  expect(await tables()).toHaveLength(3);
  if (when === 'with drop') await next.drop('orders');
  else {
    await next.close();
    shiftClock(25 * HOUR);
    const later = await openApp(ordersWith(grown), { store, repair: false });
    await eventually(async () =>
      expect(await later.verify('orders', { replay: false })).toMatchObject({ entries: 22 }),
    );
    await later.close();
    shiftClock(HOUR);
  }
  const last = await openApp(ordersWith(grown), { store, repair: false });
  await eventually(async () =>
    expect(await tables()).toEqual(['indextable.orders.g1.index.by.2', 'indextable.orders.g1.totals.days.2']),
  );
  expect([await groupsOf(last, 'days'), (await last.status()).unused]).toEqual([[['Lyon', 10, 45]], []]);
});

describe.runIf(mongodb.available)('verify', () => {
  async function editable(config: object) {
    const store = mongodb.fresh();
    const client = new MongoClient(store, { writeConcern: { w: 'majority' } });
    onTestFinished(() => client.close());
    const table = (name: string) => client.db().collection(`indextable.orders.g1.${name}`);
    return { store, table, app: await deployed({ store }, config) };
  }

  test('finds and repairs hand edits of totals, links and joined rows, and nothing else under writes', async () => {
    const { app, table } = await editable(grown);
    const stop = repeatedly((round) =>
      app.import([order(round % 10, { day: round }), customer('a', `City ${round % 3}`)]),
    );
    expect(await app.verify('orders')).toMatchObject({ ok: true });
    await stop();
    const right = await groupsOf(app, 'days');
    await table('totals.days').updateOne({}, { $set: { sum: ['wrong'] } });
    await table('totals.days').insertOne({ _id: "'Rome 00" as never, key: 'Rome', count: 1, sum: ['1'] });
    await table('links.customer').deleteOne({ id: '3' });
    await table('joined.customer').updateOne({}, { $set: { 'row.city': 'Rome' } });
    await table('rows').updateOne({ _id: '4' as never }, { $set: { 'row.customer.name': 'B' } });
    const { differences } = await app.verify('orders', { repair: true });
    expect(differences.map(({ kind, index }) => `${kind} ${index}`)).toEqual([
      ...['different joined.customer', 'different null', 'missing links.customer'],
      ...['different totals.days', 'extra totals.days'],
    ]);
    expect([await groupsOf(app, 'days'), (await app.verify('orders')).ok]).toEqual([right, true]);
  });

  test('has a table that is being filled start again, if it repairs a row', async () => {
    const { app, table, store } = await editable(plain);
    await table('rows').updateOne({ _id: '4' as never }, { $set: { 'row.day': 400 } });
    const gate = gateFill(2);
    const next = await openApp(ordersWith(grown), { store });
    await gate.reached;
    expect(await app.verify('orders', { repair: true })).toMatchObject({ repaired: 1 });
    gate.open();
    expect(await groupsOf(next, 'days')).toEqual([['Lyon', 10, 45]]);
  });
});
