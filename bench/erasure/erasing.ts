import assert from 'node:assert/strict';
import { defineApp, defineProjection, type App } from 'indextable';
import { z } from 'zod';
import { events } from '../../examples/shop/events.js';
import { order, orders } from '../../examples/shop/orders.js';
import { user, users } from '../../examples/shop/users.js';
import { customerJoin, variantOf } from '../support/shop-tables.js';
import {
  caughtUp,
  dropDatabase,
  fillLog,
  median,
  secondsOf,
  withApp,
  type Contest,
  type Measured,
} from '../support/trial.js';
import { emailOf, EVENTS_PER_LEAVER, idOf, mixWithLeavers, nextLeavers, orderIdOf, streamOf } from './leavers.js';

const [LARGE, SMALL] = [1_000_000, 100_000];
const [WARM_UP, TIMED] = [10, 40];
const AT_ONCE = 1_000;
/** A stream can be erased only once, so the logs hold enough of them for this many runs. */
const MOST_RUNS = 9;

const rivalsStoreOf = (url: string): string => url.replace('/bench', '/bench_rival');

/** The milliseconds that it takes to erase them, and a check that their events are gone. */
async function timeErasure(app: App, leavers: number[]): Promise<number> {
  const streams = leavers.map(streamOf);
  const before = streams.map((stream) => ({ stream, events: EVENTS_PER_LEAVER, wasErased: false }));
  let amended: unknown;
  const seconds = await secondsOf(async () => (amended = (await app.erase(streams)).streams));
  assert.deepEqual(amended, before);
  for (const stream of streams)
    for await (const { type } of app.read(stream)) assert.fail(`${stream} still has ${type}`);
  assert.deepEqual((await app.status()).erasures, []);
  return 1_000 * seconds;
}

const joinedOrders = variantOf(orders, { joins: customerJoin, indexes: { byCustomer: { key: 'customerId' } } });
const shop = defineApp({ aggregates: [user, order], projections: [users, joinedOrders] });
const LEAVERS_ONE_BY_ONE = MOST_RUNS * (WARM_UP + TIMED);

function prepareShop(store: string, count: number): Promise<void> {
  return withApp(shop, { store, workers: false }, async (app) => {
    await app.import(mixWithLeavers(count, LEAVERS_ONE_BY_ONE));
    await app.rebuild(shop.projections);
  });
}

function erasingOneByOne(store: string): Promise<Measured> {
  return withApp(shop, { store }, async (app) => {
    await caughtUp(app);
    const tracesOf = async (leaver: number): Promise<boolean[]> => {
      const { row } = (await app.query(joinedOrders).get(orderIdOf(leaver)))!;
      return [await app.query(users).get(idOf(leaver)), (row as { customer: unknown }).customer].map(Boolean);
    };
    const times: number[] = [];
    for (const leaver of await nextLeavers(app, LEAVERS_ONE_BY_ONE, WARM_UP + TIMED)) {
      assert.deepEqual(await tracesOf(leaver), [true, true]);
      times.push(await timeErasure(app, [leaver]));
      assert.deepEqual(await tracesOf(leaver), [false, false]);
      // The unique key is free again.
      await app.dispatch('RegisterUser', {
        userId: `heir${leaver}`,
        email: emailOf(leaver),
        name: 'Heir',
        city: 'City 1',
      });
      await caughtUp(app);
    }
    return { value: median(times.slice(WARM_UP)) };
  });
}

export const eraseOne: Contest = {
  ...{ name: 'erase-one', title: 'Erasing a stream of 10 events from 1M, default ids and joins' },
  ...{ unit: 'ms', floor: 2, goal: 1.2 },
  async prepare(store, defer) {
    defer(() => dropDatabase(rivalsStoreOf(store)));
    await prepareShop(store, LARGE);
    await prepareShop(rivalsStoreOf(store), SMALL);
  },
  ours: erasingOneByOne,
  rivals: { 'the same from 100,000': (store) => erasingOneByOne(rivalsStoreOf(store)) },
};

/** Each row is made from a user's stream and those of the user's orders. */
const accounts = defineProjection({
  ...{ name: 'accounts', version: 1, events },
  row: z.object({ email: z.string().nullable(), spent: z.number() }),
  id: (event) => (event.type === 'OrderPlaced' ? event.data.customerId : event.streamId),
  on: {
    UserRegistered: (row, { data }) => ({ email: data.email, spent: row?.spent ?? 0 }),
    EmailChanged: (row, { data }) => row && { ...row, email: data.email },
    OrderPlaced: (row, { data }) => ({ email: row?.email ?? null, spent: (row?.spent ?? 0) + data.total }),
  },
  indexes: { byEmail: { key: 'email' } },
});
const accounting = defineApp({ projections: [accounts] });
const LEAVERS_AT_ONCE = MOST_RUNS * AT_ONCE;

async function prepareAccounts(store: string): Promise<void> {
  await fillLog({ store }, mixWithLeavers(LARGE, LEAVERS_AT_ONCE));
  await withApp(accounting, { store, workers: false }, (app) => app.rebuild(accounts));
}

/** Times some work, and then checks the leavers' rows. */
function onAccounts(
  store: string,
  time: (app: App, leavers: number[]) => Promise<number>,
  emailAfter: (leaver: number) => string | null,
): Promise<Measured> {
  return withApp(accounting, { store }, async (app) => {
    await caughtUp(app);
    const leavers = await nextLeavers(app, LEAVERS_AT_ONCE, AT_ONCE);
    const value = await time(app, leavers);
    for (const leaver of leavers) {
      assert.deepEqual((await app.query(accounts).get(idOf(leaver)))?.row, { email: emailAfter(leaver), spent: 20 });
    }
    return { value };
  });
}

const timeRebuild = async (app: App): Promise<number> => 1_000 * (await secondsOf(() => app.rebuild(accounts)));

export const eraseMany: Contest = {
  ...{ name: 'erase-many', title: 'Erasing 1,000 streams in one call, with a custom-id projection' },
  ...{ unit: 'ms', floor: 3, goal: 1.5 },
  // The rival has its own store, as an erasure soon after a rebuild waits for the retired generation to be dropped.
  async prepare(store, defer) {
    defer(() => dropDatabase(rivalsStoreOf(store)));
    await prepareAccounts(store);
    await prepareAccounts(rivalsStoreOf(store));
  },
  ours: (store) => onAccounts(store, timeErasure, () => null),
  rivals: { 'one rebuild of it': (store) => onAccounts(rivalsStoreOf(store), timeRebuild, emailOf) },
};
