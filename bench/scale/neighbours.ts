import { defineAggregate, defineApp, defineEvents, defineProjection, type App, type Projection } from 'indextable';
import { firstValueFrom, share, Subscription } from 'rxjs';
import { z } from 'zod';
import { plainAggregates } from '../goals/commands.js';
import { commandFor } from '../support/mix.js';
import { standardTables } from '../support/shop-tables.js';
import {
  caughtUp,
  dropDatabase,
  inParallel,
  secondsOf,
  withApp,
  type Contender,
  type Contest,
} from '../support/trial.js';
import { TIMED_SECONDS, underLoad } from './load.js';

// One process, with much else going on in it.

const tags = z.object({ tags: z.array(z.string()) });
const events = defineEvents({ Tagged: tags });
const on = { Tagged: (_: unknown, { data }: { data: z.infer<typeof tags> }) => data };

const tagged = defineAggregate({ name: 'tagged', events, state: tags, on, unique: { tag: { key: 'tags' } } }).command(
  'Tag',
  {
    input: tags.extend({ id: z.string() }),
    id: ({ id }) => id,
    decide: (_, input) => [{ type: 'Tagged', data: { tags: input.tags } }],
  },
);

function inApp(projections: readonly Projection[], measure: (app: App) => ReturnType<Contender>): Contender {
  return async (store) => {
    await dropDatabase(store);
    return withApp(defineApp({ aggregates: [...plainAggregates, tagged], projections }), { store }, async (app) => {
      await caughtUp(app);
      return measure(app);
    });
  };
}

async function commandRate(app: App): ReturnType<Contender> {
  const times = await underLoad(64, '', (event) => app.dispatch(...commandFor(event)));
  return { value: times.length / TIMED_SECONDS };
}

const unconcerned = Array.from({ length: 99 }, (_, at) =>
  defineProjection({ name: `idle${at}`, version: 1, events, category: 'tagged', row: tags, on }),
);

function besideLiveQueries(count: number): Contender {
  return inApp(standardTables.projections, async (app) => {
    const watching = new Subscription();
    await inParallel(count, async (at) => {
      const pages = app.query('orders').index.byCustomer!.watch(`other${at}`).pipe(share());
      watching.add(pages.subscribe());
      await firstValueFrom(pages);
    });
    return commandRate(app).finally(() => watching.unsubscribe());
  });
}

function waitingAtOnce(count: number): Contender {
  return inApp(standardTables.projections, async (app) => {
    const placeOrders = (tag: string, orders: number) =>
      inParallel(orders, async (at) => {
        const orderId = `${tag}${at}`;
        const input = { orderId, customerId: `u${at % 1_000}`, total: 1, placedAt: new Date() };
        const { position } = await app.dispatch('PlaceOrder', input);
        if (!(await app.query('orders').get(orderId, { waitFor: position }))) throw new Error('An order is missing');
      });
    await placeOrders('w', 10_000);
    return { value: 1_000 * (await secondsOf(() => placeOrders('o', count))), note: 'none timed out' };
  });
}

function takingKeys(areReleased: boolean): Contender {
  return inApp([], async (app) => {
    const tag = (id: string, set: string) =>
      app.dispatch('Tag', { id, tags: Array.from({ length: 2_000 }, (_, at) => `${set} ${at}`) });
    let seconds = 0;
    for (let round = 0; round < 6; round++) {
      await tag(`first${round}`, `released${round}`);
      await tag(`first${round}`, `kept${round}`);
      const taken = await secondsOf(() => tag(`second${round}`, `${areReleased ? 'released' : 'fresh'}${round}`));
      if (round > 0) seconds += taken / 5;
    }
    return { value: 1_000 * seconds };
  });
}

export const neighbours: Contest[] = [
  {
    name: 'idle-projections',
    title: 'Commands beside 99 projections that they do not concern',
    unit: 'commands/s',
    floor: 0.7,
    goal: 0.9,
    ours: inApp(unconcerned, commandRate),
    rivals: { 'beside none': inApp([], commandRate) },
  },
  {
    name: 'live-queries',
    title: 'Commands beside 1,000 live queries on other keys',
    unit: 'commands/s',
    floor: 0.7,
    goal: 0.9,
    ours: besideLiveQueries(1_000),
    rivals: { 'beside none': besideLiveQueries(0) },
  },
  {
    name: 'waits',
    title: '40,000 dispatches at once, each with `waitFor`',
    unit: 'ms',
    floor: 5,
    goal: 4,
    ours: waitingAtOnce(40_000),
    rivals: { '10,000': waitingAtOnce(10_000) },
  },
  {
    name: 'released-keys',
    title: 'Taking over 2,000 released unique keys',
    unit: 'ms',
    floor: 3,
    goal: 1.5,
    ours: takingKeys(true),
    rivals: { 'fresh ones': takingKeys(false) },
  },
];
