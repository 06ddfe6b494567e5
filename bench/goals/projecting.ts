import { fork } from 'node:child_process';
import { once } from 'node:events';
import type { AppDefinition, PortableEvent } from 'indextable';
import pMap from 'p-map';
import { answersOf } from '../support/answers.js';
import { answersByHand, projectByHand, resetByHand } from '../support/hand-tuned.js';
import { standardMix } from '../support/mix.js';
import { standardTables } from '../support/shop-tables.js';
import {
  caughtUp,
  dropDatabase,
  dropTables,
  fillLog,
  peakMemory,
  secondsOf,
  withApp,
  withDb,
  type Contender,
  type Contest,
} from '../support/trial.js';

export interface Workload {
  readonly tables: AppDefinition;
  readonly count: number;
  readonly events: () => Iterable<PortableEvent>;
  /** For a catch-up: what the tables already hold. */
  readonly earlier?: () => Iterable<PortableEvent>;
  readonly tuning?: object;
}

export function standard(count: number): Workload {
  return { tables: standardTables, count, events: () => standardMix(count) };
}

function rebuilding({ tables, count, tuning }: Workload, checks = true): Contender {
  return async (store, log) => {
    await dropTables(store);
    return withApp(tables, { store, log: log || undefined, workers: false, tuning }, async (app) => {
      const value = count / (await secondsOf(() => app.rebuild(tables.projections)));
      const note = peakMemory();
      return { value, note, answers: checks ? await answersOf(app) : undefined };
    });
  };
}

export function rebuildContest(workload: Workload): Pick<Contest, 'unit' | 'prepare' | 'ours' | 'rivals'> {
  const { tables, count, events } = workload;
  const byHand: Contender = (url) =>
    withDb(url, async (db) => {
      await resetByHand(db, tables);
      return {
        value: count / (await secondsOf(() => projectByHand(db, tables))),
        answers: await answersByHand(db, tables),
      };
    });
  return {
    unit: 'events/s',
    prepare: (store) => fillLog({ store }, events()),
    ours: rebuilding(workload),
    rivals: { 'hand-tuned projector': byHand },
  };
}

/** Both start with tables that are current, and a log that has since grown. Start-up counts. */
export function catchUpContest({
  tables,
  count,
  events,
  earlier,
  tuning,
}: Workload): Pick<Contest, 'unit' | 'ours' | 'rivals'> {
  const fallBehind = async (store: string, project: () => Promise<unknown>): Promise<void> => {
    await dropDatabase(store);
    await fillLog({ store }, earlier?.() ?? []);
    await project();
    await fillLog({ store }, events());
  };
  const ours: Contender = async (store) => {
    await fallBehind(store, () => withApp(tables, { store }, caughtUp));
    const startedAt = performance.now();
    return withApp(tables, { store, tuning }, async (app) => {
      await caughtUp(app);
      const value = (count * 1_000) / (performance.now() - startedAt);
      const { projections } = await app.status();
      if (projections.some(({ generation }) => generation !== 1)) throw new Error('It rebuilt instead of catching up');
      return { value, answers: await answersOf(app) };
    });
  };
  const byHand: Contender = (url) =>
    withDb(url, async (db) => {
      await fallBehind(url, () => resetByHand(db, tables).then(() => projectByHand(db, tables)));
      return {
        value: count / (await secondsOf(() => projectByHand(db, tables))),
        answers: await answersByHand(db, tables),
      };
    });
  return { unit: 'events/s', ours, rivals: { 'hand-tuned projector': byHand } };
}

/** Inserts the documents that the last rebuild left, in key order, with nothing to read or compute. */
function bareInserts(count: number): Contender {
  return (url) =>
    withDb(url, async (db) => {
      const batches: { insert: string; documents: object[] }[] = [];
      for (const { name } of await db.listCollections({ name: /^indextable.*\.(rows|index\.\w+)$/ }).toArray()) {
        const documents = await db.collection(name).find().sort({ _id: 1 }).toArray();
        const insert = (await db.createCollection(`bare.${batches.length}`)).collectionName;
        for (let at = 0; at < documents.length; at += 5_000)
          batches.push({ insert, documents: documents.slice(at, at + 5_000) });
      }
      const insert = (batch: object) =>
        db.command({ ...batch, ordered: false, writeConcern: { w: 'majority', j: true } });
      return { value: count / (await secondsOf(() => pMap(batches, insert, { concurrency: 4 }))) };
    });
}

export const rebuild: Contest = {
  name: 'rebuild',
  title: 'Rebuild, 1M events',
  floor: 7,
  goal: 10,
  ...rebuildContest(standard(1_000_000)),
  beside: { 'bare inserts of the result': bareInserts(1_000_000) },
};

export const catchUp: Contest = {
  name: 'catch-up',
  title: 'Catch-up, 200k events behind',
  floor: 3,
  goal: 4,
  ...catchUpContest(standard(200_000)),
};

export const smallRebuild: Contest = {
  name: 'rebuild-200k',
  title: 'Rebuild, 200k events',
  floor: 5,
  ...rebuildContest(standard(200_000)),
};

export const rebuildFromEventStore: Contest = {
  name: 'eventstoredb',
  title: 'Rebuild from EventStoreDB (test server), 200k events',
  unit: 'events/s',
  floor: 0.5,
  goal: 0.8,
  async prepare(store, defer) {
    const server = fork(new URL('../../test/support/log-server/main.ts', import.meta.url), {
      stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
    });
    defer(() => server.kill());
    const log = String((await once(server.stdout!, 'data'))[0]).trim();
    // One append per stream fills the log far sooner, and leaves each row's events in their order.
    const events = [...standardMix(200_000)].sort((one, other) => one.stream.localeCompare(other.stream));
    await fillLog({ store, log }, events);
    return log;
  },
  ours: rebuilding(standard(200_000), false),
  rivals: {
    async 'the client only reading'(_, log) {
      const { EventStoreDBClient } = await import('@eventstore/db-client');
      const client = EventStoreDBClient.connectionString(log);
      let count = 0;
      const seconds = await secondsOf(async () => {
        for await (const { event } of client.readAll()) if (!event?.type.startsWith('$')) count++;
      });
      await client.dispose();
      return { value: count / seconds };
    },
  },
};
