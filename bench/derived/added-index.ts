import { defineApp, type PortableEvent } from 'indextable';
import { orders } from '../../examples/shop/orders.js';
import { seeded } from '../support/mix.js';
import { variantOf } from '../support/shop-tables.js';
import {
  dropDatabase,
  dropTables,
  fillLog,
  secondsOf,
  withApp,
  withDb,
  type Contender,
  type Contest,
} from '../support/trial.js';

const ROWS = 50_000;
const byCustomer = { key: 'customerId' };
const before = defineApp({ projections: [variantOf(orders, { indexes: { byCustomer } })] });
const after = defineApp({ projections: [variantOf(orders, { indexes: { byCustomer, byTotal: { key: 'total' } } })] });

function* history(count: number): Generator<PortableEvent> {
  const pick = seeded(1);
  for (let at = 0; at < count; at++) {
    const total = pick(50_000) / 100;
    const placed = { customerId: `u${pick(20_000)}`, total, placedAt: new Date(at * 1_000).toISOString() };
    yield at < ROWS
      ? { stream: `order-o${at}`, type: 'OrderPlaced', data: placed }
      : { stream: `order-o${pick(ROWS)}`, type: 'OrderChanged', data: { status: 'paid', total } };
  }
}

const smallOf = (url: string): string => url.replace('/bench', '/bench_small');

/** From the start of the process that has the new definition, until the index answers. */
const adding: Contender = async (store) => {
  await dropTables(store);
  await withApp(before, { store, workers: false }, (app) => app.rebuild('orders'));
  await withDb(store, (db) => db.admin().command({ fsync: 1 }));
  const startedAt = performance.now();
  return withApp(after, { store }, async (app) => {
    const index = app.query('orders').index.byTotal!;
    await index.ids([], { limit: 1, timeout: 600_000 });
    return { value: performance.now() - startedAt, answers: String(await index.count([])) };
  });
};

const natively: Contender = (url) =>
  withDb(url, async (db) => {
    const rows = db.collection('indextable.orders.g1.rows');
    await rows.findOne();
    const value = 1_000 * (await secondsOf(() => rows.createIndex({ 'row.total': 1 })));
    return { value, answers: String(await rows.countDocuments({}, { hint: { 'row.total': 1 } })) };
  });

export const addedIndex: Contest[] = [
  {
    ...{ name: 'added-index', title: 'Adding an index to 50,000 rows from 1M events', unit: 'ms', floor: 8, goal: 3 },
    prepare: (store) => fillLog({ store }, history(1_000_000)),
    ours: adding,
    rivals: { createIndex: natively },
  },
  {
    ...{ name: 'added-index-log', title: 'The same, beside a shorter log', unit: 'ms', floor: 1.3, goal: 1 },
    async prepare(store, defer) {
      defer(() => dropDatabase(smallOf(store)));
      await fillLog({ store }, history(1_000_000));
      await fillLog({ store: smallOf(store) }, history(100_000));
    },
    ours: adding,
    rivals: { '100,000 events': (store) => adding(smallOf(store), '') },
  },
];
