import { defineApp, defineEvents, defineProjection } from 'indextable';
import type { Db, Document } from 'mongodb';
import { z } from 'zod';
import { orders } from '../../examples/shop/orders.js';
import { Answers } from '../support/answers.js';
import { seeded } from '../support/mix.js';
import { customerJoin, variantOf } from '../support/shop-tables.js';
import { fillLog, withApp, withDb, type Contender, type Contest, type Measured } from '../support/trial.js';

// One caller asks one question after another. MongoDB has each of its good plans, with the indexes that serve them best.

const [ORDERS, CUSTOMERS, CITIES] = [200_000, 80_000, 500];
const [SELLERS, MONTHS, LINES_PER_GROUP] = [10, 12, 2_000];
const [WARM_UP_MS, TIMED_MS, COMPARED] = [2_000, 3_000, 5];

async function ask(answer: (pick: (below: number) => number) => Promise<unknown>): Promise<Measured> {
  const [pick, answers] = [seeded(1), new Answers()];
  for (let at = 0; at < COMPARED; at++) answers.add(await answer(pick));
  const rateFor = async (ms: number) => {
    let count = 0;
    const startedAt = performance.now();
    for (; performance.now() - startedAt < ms; count++) await answer(pick);
    return (count * 1_000) / (performance.now() - startedAt);
  };
  await rateFor(WARM_UP_MS);
  return { value: await rateFor(TIMED_MS), answers: String(answers) };
}

async function addNative(db: Db, name: string, documents: Document[], ...indexes: Document[]): Promise<void> {
  await db.collection(name).insertMany(documents);
  for (const index of indexes) await db.collection(name).createIndex(index);
}

const byCity = defineApp({
  projections: [
    variantOf(orders, { joins: customerJoin, indexes: { byCity: { key: 'customer.city', sort: 'placedAt' } } }),
  ],
});

async function addOrders(store: string): Promise<void> {
  const pick = seeded(1);
  const customers = Array.from({ length: CUSTOMERS }, (_, at) => {
    return { _id: `u${at}`, email: `${at}@example.com`, name: `Person ${at}`, city: `City ${pick(CITIES)}` };
  });
  const placed = Array.from({ length: ORDERS }, (_, at) => {
    return {
      _id: `o${at}`,
      customerId: `u${pick(CUSTOMERS)}`,
      total: pick(50_000) / 100,
      placedAt: new Date(at * 1_000),
    };
  });
  await fillLog({ store }, [
    ...customers.map(({ _id, ...data }) => ({ stream: `user-${_id}`, type: 'UserRegistered', data })),
    ...placed.map(({ _id, ...data }) => ({ stream: `order-${_id}`, type: 'OrderPlaced', data })),
  ]);
  await withApp(byCity, { store, workers: false }, (app) => app.rebuild('orders'));
  await withDb(store, async (db) => {
    await addNative(db, 'customers', customers, { city: 1, _id: 1, name: 1 });
    await addNative(db, 'orders', placed, { customerId: 1, placedAt: -1 }, { placedAt: -1 });
  });
}

function newestNatively(collection: string, pipeline: (city: string) => Document[]): Contender {
  return (url) =>
    withDb(url, (db) =>
      ask(async (pick) => {
        const found = await db
          .collection(collection)
          .aggregate(pipeline(`City ${pick(CITIES)}`))
          .toArray();
        return found.map(({ _id, total, customer }) => [_id, total, customer.name]);
      }),
    );
}

const newestByCity: Contest = {
  name: 'newest-by-city',
  title: "The newest 20 of 200,000 orders by their customer's city",
  ...{ unit: 'lookups/s', floor: 5, goal: 20, prepare: addOrders },
  ours: (store) =>
    withApp(byCity, { store }, (app) =>
      ask(async (pick) => {
        const { items } = await app
          .query('orders')
          .index.byCity!.list(`City ${pick(CITIES)}`, { order: 'desc', limit: 20 });
        return items.map(({ id, row }) => [id, row.total, row.customer.name]);
      }),
    ),
  rivals: {
    '$lookup from customers': newestNatively('customers', (city) => [
      { $match: { city } },
      { $project: { name: 1, city: 1 } },
      { $lookup: { from: 'orders', localField: '_id', foreignField: 'customerId', as: 'order' } },
      { $unwind: '$order' },
      { $sort: { 'order.placedAt': -1 } },
      { $limit: 20 },
      { $replaceWith: { $mergeObjects: ['$order', { customer: { name: '$name', city: '$city' } }] } },
    ]),
    '$lookup from orders': newestNatively('orders', (city) => [
      { $sort: { placedAt: -1 } },
      { $lookup: { from: 'customers', localField: 'customerId', foreignField: '_id', as: 'customer' } },
      { $unwind: '$customer' },
      { $match: { 'customer.city': city } },
      { $limit: 20 },
    ]),
  },
};

const Sale = z.object({ at: z.coerce.date(), lines: z.array(z.object({ sellerId: z.string(), cents: z.number() })) });
const sales = defineProjection({
  ...{ name: 'sales', version: 1, events: defineEvents({ Sold: Sale }), category: 'sale', row: Sale },
  on: { Sold: (_, { data }) => data },
  computed: { month: (row) => row.at.toISOString().slice(0, 7) },
  totals: { revenue: { key: ['month', 'lines.sellerId'], sum: ['lines.cents'] } },
});
const withSales = defineApp({ projections: [sales] });
const startOf = (month: number): Date => new Date(Date.UTC(2026, month));

async function addSales(store: string): Promise<void> {
  const pick = seeded(1);
  const sold = Array.from({ length: (SELLERS * MONTHS * LINES_PER_GROUP) / 2 }, (_, at) => ({
    at: new Date(startOf(at % MONTHS).getTime() + at * 1_000),
    lines: [0, 1].map(() => ({ sellerId: `s${pick(SELLERS)}`, cents: pick(50_000) })),
  }));
  await fillLog(
    { store },
    sold.map((data, at) => ({ stream: `sale-${at}`, type: 'Sold', data })),
  );
  await withApp(withSales, { store, workers: false }, (app) => app.rebuild(sales));
  await withDb(store, async (db) => {
    const lines = sold.flatMap(({ at, lines }) => lines.map((line) => ({ ...line, at })));
    await addNative(db, 'lines', lines, { sellerId: 1, at: 1, cents: 1 });
    await addNative(db, 'sales', sold, { 'lines.sellerId': 1, at: 1 });
  });
}

function revenueNatively(collection: string, pipeline: (sellerId: string, at: Document) => Document[]): Contender {
  return (url) =>
    withDb(url, (db) =>
      ask(async (pick) => {
        const [month, sellerId] = [pick(MONTHS), `s${pick(SELLERS)}`];
        const stages = pipeline(sellerId, { $gte: startOf(month), $lt: startOf(month + 1) });
        return (await db.collection(collection).aggregate(stages).next())!.cents;
      }),
    );
}

const revenue: Contest = {
  name: 'revenue',
  title: "One seller's revenue in a month, over 2,000 lines",
  ...{ unit: 'lookups/s', floor: 5, goal: 20, prepare: addSales },
  ours: (store) =>
    withApp(withSales, { store }, (app) =>
      ask(async (pick) => {
        const month = startOf(pick(MONTHS)).toISOString().slice(0, 7);
        return (await app.query(sales).totals.revenue.get([month, `s${pick(SELLERS)}`]))!.sum['lines.cents'];
      }),
    ),
  rivals: {
    '$group over the same rows': revenueNatively('sales', (sellerId, at) => [
      { $match: { 'lines.sellerId': sellerId, at } },
      { $unwind: '$lines' },
      { $match: { 'lines.sellerId': sellerId } },
      { $group: { _id: null, cents: { $sum: '$lines.cents' } } },
    ]),
    '$group over a second collection of lines, from its index alone': revenueNatively('lines', (sellerId, at) => [
      { $match: { sellerId, at } },
      { $group: { _id: null, cents: { $sum: '$cents' } } },
    ]),
  },
};

export const joinedQueries = [newestByCity, revenue];
