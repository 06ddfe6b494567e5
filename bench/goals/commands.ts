import { setTimeout } from 'node:timers/promises';
import { createApp, defineApp, type App, type AppDefinition, type PortableEvent } from 'indextable';
import pMap from 'p-map';
import shop from '../../examples/shop/indextable.config.js';
import { order } from '../../examples/shop/orders.js';
import { user } from '../../examples/shop/users.js';
import { Answers } from '../support/answers.js';
import { commandFor, standardMix } from '../support/mix.js';
import { standardTables } from '../support/shop-tables.js';
import {
  caughtUp,
  dropDatabase,
  inParallel,
  median,
  secondsOf,
  withApp,
  withDb,
  type Contender,
  type Contest,
} from '../support/trial.js';

interface Handler {
  send(event: PortableEvent): Promise<unknown>;
  typesIn(stream: string): Promise<string[]>;
  /** Resolves once the work that commands leave behind is done. */
  finish?(): Promise<unknown>;
  close(): Promise<void>;
}

/** The peers have no unique keys, so for equal work the shop's rule is left out. */
export const plainAggregates = [{ ...user, rules: [] }, order];

function indextable(definition: AppDefinition): (store: string) => Promise<Handler> {
  return async (store) => {
    const app = (await createApp(definition, { store, workers: definition.projections.length > 0 })) as App;
    return {
      send: (event) => app.dispatch(...commandFor(event)),
      async typesIn(stream) {
        const types = [];
        for await (const { type } of app.read(stream)) types.push(type);
        return types;
      },
      finish: () => caughtUp(app),
      close: () => app.close(),
    };
  };
}

const peer = (name: 'emmett' | 'evtstore') => async (url: string) =>
  (await import('../peers/command-handlers.js'))[name](url);

export const handlers = {
  indextable: indextable(defineApp({ aggregates: plainAggregates })),
  evtstore: peer('evtstore'),
  emmett: peer('emmett'),
};

/** Each caller sends a standard mix of its own, after a warm-up on other streams. */
function commanding(open: (url: string) => Promise<Handler>, callers: number, each: number): Contender {
  return async (url) => {
    await dropDatabase(url);
    const handler = await open(url);
    const mixes = (count: number, tag: string) =>
      Array.from({ length: callers }, (_, caller) => [...standardMix(count, caller + 1, `${tag}${caller}`)]);
    const send = async (all: PortableEvent[][]) => {
      await inParallel(callers, async (caller) => {
        for (const event of all[caller]!) await handler.send(event);
      });
      await handler.finish?.();
    };
    await send(mixes(Math.ceil(each / 4), 'w'));
    const timed = mixes(each, 'c');
    const seconds = await secondsOf(() => send(timed));
    const answers = new Answers();
    const streams = new Set(timed.flat().map(({ stream }) => stream));
    await pMap(streams, async (stream) => answers.add(stream, await handler.typesIn(stream)), { concurrency: 32 });
    await handler.close();
    return { value: (callers * each) / seconds, answers: String(answers) };
  };
}

function commandContest(callers: number, each: number): Pick<Contest, 'unit' | 'ours' | 'rivals'> {
  return {
    unit: 'commands/s',
    ours: commanding(handlers.indextable, callers, each),
    rivals: {
      evtstore: commanding(handlers.evtstore, callers, each),
      Emmett: commanding(handlers.emmett, callers, each),
    },
  };
}

export const manyCommands: Contest = {
  name: 'commands',
  title: 'Commands, 64 callers',
  floor: 3,
  goal: 5,
  ...commandContest(64, 200),
};

export const projectedCommands: Contest = {
  name: 'commands-projected',
  title: 'Commands, 64 callers, with workers and a unique rule, until all are projected',
  unit: 'commands/s',
  floor: 3,
  goal: 5,
  ours: commanding(indextable(shop), 64, 200),
  rivals: { 'evtstore with neither': commanding(handlers.evtstore, 64, 200) },
};

export const loneCommands: Contest = {
  name: 'command',
  title: 'Commands, one caller',
  floor: 0.7,
  goal: 1.2,
  ...commandContest(1, 3_000),
};

const PACED = { count: 800, warmUp: 300, everyMs: 10 };

/** Starts one call every 10 ms, however long the others take. */
export async function medianAtSteadyPace(call: (event: PortableEvent) => Promise<unknown>): Promise<{ value: number }> {
  const startedAt = performance.now();
  const calls: Promise<number>[] = [];
  for (const event of standardMix(PACED.count)) {
    await setTimeout(startedAt + calls.length * PACED.everyMs - performance.now());
    calls.push(secondsOf(() => call(event)));
  }
  return { value: 1_000 * median((await Promise.all(calls)).slice(PACED.warmUp)) };
}

function untilVisible(definition: AppDefinition): Contender {
  return async (store) => {
    await dropDatabase(store);
    return withApp(definition, { store }, (app) =>
      medianAtSteadyPace(async (event) => {
        const [category, id] = event.stream.split('-');
        const { position } = await app.dispatch(...commandFor(event));
        if (!(await app.query(`${category}s`).get(id!, { waitFor: position }))) throw new Error(`${id} is not visible`);
      }),
    );
  };
}

export const visibility: Contest = {
  name: 'latency',
  title: 'Command to visible row, median at 100 commands/s',
  unit: 'ms',
  floor: 2.8,
  goal: 2,
  ours: untilVisible(defineApp({ aggregates: plainAggregates, projections: standardTables.projections })),
  rivals: {
    'two bare majority commits': (url) =>
      withDb(url, (db) =>
        medianAtSteadyPace(async (event) => {
          await db.collection('bare.events').insertOne({ ...event });
          await db.collection('bare.rows').insertOne({ ...event });
        }),
      ),
  },
};
