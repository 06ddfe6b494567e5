import { setTimeout } from 'node:timers/promises';
import { defineApp, defineReaction, type App, type AppDefinition } from 'indextable';
import { events } from '../../examples/shop/events.js';
import { order } from '../../examples/shop/orders.js';
import { dropDatabase, idleCpuMs, inParallel, withApp, withDb, type Contest, type Measured } from '../support/trial.js';

const ORDERS = 1_000;
const TIMERS_PER_ORDER = 1_000;
const HOUR_MS = 3_600_000;

/** Each order sets as many timers as its total says, an hour apart from tomorrow on. */
const reminders = defineReaction({
  name: 'reminders',
  events,
  aggregates: [order],
  // More would only fill the queue of commands, and be refused.
  concurrency: 4,
  timeout: HOUR_MS,
  on: {
    OrderPlaced: ({ streamId, data, recordedAt }, { schedule }) =>
      inParallel(data.total, (hour) =>
        schedule(
          'ChangeOrder',
          { orderId: streamId, status: 'cancelled', total: 0 },
          { at: new Date(recordedAt.getTime() + (24 + hour) * HOUR_MS) },
        ),
      ),
  },
});

const shop: AppDefinition = defineApp({ aggregates: [order], reactions: [reminders] });

const withoutTimers = (url: string): string => url.replace('/bench', '/bench_none');

async function untilLive(app: App): Promise<void> {
  while ((await app.status()).reactions[0]!.state !== 'live') await setTimeout(500);
}

async function setTimers(store: string, total: number): Promise<void> {
  await dropDatabase(store);
  await withApp(shop, { store }, async (app) => {
    await inParallel(ORDERS, async (at) => {
      await app.dispatch('PlaceOrder', { orderId: `o${at}`, customerId: 'u1', total });
    });
    await untilLive(app);
  });
}

function pendingIn(url: string): Promise<number> {
  return withDb(url, async (db) => {
    const [table] = await db.listCollections({ name: /\.timers\.reminders$/ }).toArray();
    return db.collection(table!.name).countDocuments();
  });
}

async function idling(store: string, timers: number): Promise<Measured> {
  const value = await withApp(shop, { store }, (app) => untilLive(app).then(idleCpuMs));
  const pending = await pendingIn(store);
  if (pending !== timers) throw new Error(`${pending} timers were pending, and not ${timers}`);
  return { value };
}

export const idleTimers: Contest = {
  name: 'idle-timers',
  title: "An idle minute's CPU time, with 1M timers pending",
  unit: 'ms',
  floor: 1.2,
  goal: 1,
  async prepare(store, defer) {
    defer(() => dropDatabase(withoutTimers(store)));
    await setTimers(store, TIMERS_PER_ORDER);
    await setTimers(withoutTimers(store), 0);
  },
  ours: (store) => idling(store, ORDERS * TIMERS_PER_ORDER),
  rivals: { 'with none': (store) => idling(withoutTimers(store), 0) },
};
