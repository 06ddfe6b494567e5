import { setTimeout } from 'node:timers/promises';
import { defineApp, defineReaction, type App, type AppDefinition, type RecordedEvent } from 'indextable';
import { events } from '../../examples/shop/events.js';
import { medianAtSteadyPace, plainAggregates, visibility } from '../goals/commands.js';
import { Answers } from '../support/answers.js';
import { commandFor, standardMix } from '../support/mix.js';
import { dropDatabase, inParallel, secondsOf, withApp, type Contender, type Contest } from '../support/trial.js';

/** A reaction's default. */
const CONCURRENCY = 64;
const BACKLOG = { callers: 100, each: 1_000, waitMs: 5 };
const BACKLOG_EVENTS = BACKLOG.callers * BACKLOG.each;
const DISPATCHES = 50_000;

function shopThatHandles(handle: (event: RecordedEvent) => unknown): AppDefinition {
  const on = { UserRegistered: handle, EmailChanged: handle, OrderPlaced: handle, OrderChanged: handle };
  return defineApp({ aggregates: plainAggregates, reactions: [defineReaction({ name: 'handler', events, on })] });
}

/** Each of 64 callers takes the next number when its last call has ended. */
function forEachUpTo(count: number, work: (at: number) => Promise<unknown>): Promise<unknown> {
  let next = 0;
  return inParallel(CONCURRENCY, async () => {
    while (next < count) await work(next++);
  });
}

/** Handlers that have ended, and the rate at which a fresh app gets through them all. Start-up counts. */
function tally(count: number) {
  const seen = new Set<string>();
  let calls = 0;
  let finish = () => {};
  const finished = new Promise<void>((resolve) => (finish = resolve));
  return {
    add({ stream, revision }: RecordedEvent): void {
      calls++;
      if (seen.add(`${stream} ${revision}`).size === count) finish();
    },
    async rateOf(definition: AppDefinition, store: string): Promise<number> {
      const startedAt = performance.now();
      const endedAt = await withApp(definition, { store }, () => finished.then(() => performance.now()));
      if (calls !== count) throw new Error(`${count} events made ${calls} calls`);
      return (count * 1_000) / (endedAt - startedAt);
    },
  };
}

export const backlog: Contest = {
  name: 'reaction-backlog',
  title: 'A backlog of 100k events, with a handler that waits 5 ms',
  unit: 'events/s',
  floor: 0.5,
  goal: 0.8,
  async ours(store) {
    const handled = tally(BACKLOG_EVENTS);
    const shop = shopThatHandles((event) => setTimeout(BACKLOG.waitMs).then(() => handled.add(event)));
    await dropDatabase(store);
    // Commands fill the log, as a reaction skips imported events.
    await withApp(shop, { store, workers: false }, (app) =>
      inParallel(BACKLOG.callers, async (caller) => {
        for (const event of standardMix(BACKLOG.each, caller + 1, `c${caller}`))
          await app.dispatch(...commandFor(event));
      }),
    );
    return { value: await handled.rateOf(shop, store) };
  },
  rivals: { 'the ideal for 64 at once': async () => ({ value: (CONCURRENCY * 1_000) / BACKLOG.waitMs }) },
  beside: {
    '64 loops that only wait': async () => ({
      value: BACKLOG_EVENTS / (await secondsOf(() => forEachUpTo(BACKLOG_EVENTS, () => setTimeout(BACKLOG.waitMs)))),
    }),
  },
};

const firstOrderOf = (userId: string) => ({ orderId: userId, customerId: userId, total: 0 });

/** Both contenders start from the same log, and filling it warms up the keyed commands of both. */
async function registerUsers(definition: AppDefinition, store: string): Promise<void> {
  await dropDatabase(store);
  await withApp(definition, { store, workers: false }, (app) =>
    forEachUpTo(DISPATCHES, (at) => {
      const user = { userId: `u${at}`, email: `u${at}@example.com`, name: `Person ${at}`, city: 'Lima' };
      return app.dispatch('RegisterUser', user, { idempotencyKey: `register-${at}` });
    }),
  );
}

const plainShop = defineApp({ aggregates: plainAggregates });

function ordersIn(store: string): Promise<string> {
  return withApp(plainShop, { store, workers: false }, async (app) => {
    const answers = new Answers();
    for await (const { stream, type } of app.export()) if (type === 'OrderPlaced') answers.add(stream);
    return String(answers);
  });
}

export const dispatching: Contest = {
  name: 'reaction-dispatch',
  title: 'A handler that dispatches one command, 50k events',
  unit: 'commands/s',
  floor: 0.5,
  goal: 0.8,
  async ours(store) {
    const handled = tally(DISPATCHES);
    const welcome = defineReaction({
      name: 'welcome',
      events,
      aggregates: plainAggregates,
      on: {
        async UserRegistered(event, { dispatch }) {
          await dispatch('PlaceOrder', firstOrderOf(event.streamId));
          handled.add(event);
        },
      },
    });
    const shop = defineApp({ aggregates: plainAggregates, reactions: [welcome] });
    await registerUsers(shop, store);
    return { value: await handled.rateOf(shop, store), answers: await ordersIn(store) };
  },
  rivals: {
    async '64 callers sending keyed commands'(store) {
      await registerUsers(plainShop, store);
      const place = (app: App, at: number) =>
        app.dispatch('PlaceOrder', firstOrderOf(`u${at}`), { idempotencyKey: `place-${at}` });
      const startedAt = performance.now();
      const endedAt = await withApp(plainShop, { store, workers: false }, (app) =>
        forEachUpTo(DISPATCHES, (at) => place(app, at)).then(() => performance.now()),
      );
      return { value: (DISPATCHES * 1_000) / (endedAt - startedAt), answers: await ordersIn(store) };
    },
  },
};

const untilHandled: Contender = async (store) => {
  // A stream's events are handled in order, so each ends the oldest wait on its stream.
  const waits = new Map<string, (() => void)[]>();
  const shop = shopThatHandles(({ stream }) => waits.get(stream)!.shift()!());
  await dropDatabase(store);
  return withApp(shop, { store }, (app) =>
    medianAtSteadyPace(
      (event) =>
        new Promise<void>((resolve, reject) => {
          waits.set(event.stream, [...(waits.get(event.stream) ?? []), resolve]);
          app.dispatch(...commandFor(event)).catch(reject);
        }),
    ),
  );
};

export const handlerLatency: Contest = {
  name: 'reaction-latency',
  title: "Command to its handler's start, median at 100 commands/s",
  unit: 'ms',
  floor: 1.5,
  goal: 1,
  ours: untilHandled,
  rivals: { 'command to visible row': visibility.ours },
};
