import { randomUUID } from 'node:crypto';
import { defineApp, defineProjection, type AppDefinition, type PortableEvent } from 'indextable';
import { z } from 'zod';
import { events } from '../../examples/shop/events.js';
import { seeded, standardMix } from '../support/mix.js';
import { standardTables } from '../support/shop-tables.js';
import { dropDatabase, dropTables, fillLog, peakMemory, secondsOf, withApp, withDb } from '../support/trial.js';
import type { Contender, Contest } from '../support/trial.js';
import { splitPages } from '../support/split-pages.js';

const MILLION = 1_000_000;

/** A second database on the same server. */
const beside = (url: string): string => url.replace('/bench', '/bench_other');

function rebuilding(tables: AppDefinition, storeOf = (url: string) => url): Contender {
  return async (url) => {
    await dropTables(storeOf(url));
    return withApp(tables, { store: storeOf(url), workers: false }, async (app) => {
      const value = 1_000 * (await secondsOf(() => app.rebuild(tables.projections)));
      return { value, note: peakMemory() };
    });
  };
}

function underOneGiB(contender: Contender): Contender {
  return async (url, other) => {
    const measured = await contender(url, other);
    if (process.resourceUsage().maxRSS > 1024 * 1024) throw new Error(`It must stay under 1 GiB: ${measured.note}`);
    return measured;
  };
}

function importing(input: () => Iterable<PortableEvent>): Contender {
  return async (store) => {
    await dropDatabase(store);
    return withApp(standardTables, { store, workers: false }, async (app) => {
      const value = 1_000 * (await secondsOf(() => app.import(input())));
      return { value, note: peakMemory() };
    });
  };
}

function* withIds(input: Iterable<PortableEvent>): Generator<PortableEvent> {
  for (const event of input) yield { ...event, id: randomUUID() };
}

export const grownLog: Contest = {
  name: 'grown',
  title: 'Rebuild of 1M events that were written one at a time',
  unit: 'ms',
  floor: 1.3,
  goal: 1.1,
  async prepare(store, defer) {
    defer(() => dropDatabase(beside(store)));
    await fillLog({ store: beside(store) }, standardMix(MILLION));
    await splitPages(beside(store), store);
  },
  ours: rebuilding(standardTables),
  rivals: { 'the same events imported': rebuilding(standardTables, beside) },
};

/** One event in 200 registers a seller, at any place in the log. */
function* withSellers(count: number): Generator<PortableEvent> {
  const pick = seeded(7);
  let sellers = 0;
  for (const event of standardMix(count)) {
    const data = { email: `seller.${sellers}@example.com`, name: `Seller ${sellers}`, city: `City ${pick(500)}` };
    yield pick(200) === 0 ? { stream: `seller-s${sellers++}`, type: 'UserRegistered', data } : event;
  }
}

const sellers = defineProjection({
  name: 'sellers',
  version: 1,
  events,
  category: 'seller',
  row: z.object({ email: z.string(), name: z.string(), city: z.string() }),
  on: { UserRegistered: (_, { data }) => data },
  indexes: { byCity: { key: 'city' } },
});

export const sparse: Contest = {
  name: 'sparse',
  title: 'Rebuild of a projection that has 0.5% of 1M events',
  unit: 'ms',
  floor: 0.1,
  goal: 0.03,
  prepare: (store) => fillLog({ store }, withSellers(MILLION)),
  ours: rebuilding(defineApp({ projections: [sellers] })),
  rivals: { 'those that have the rest': rebuilding(standardTables) },
};

export const plainImport: Contest = {
  name: 'import',
  title: 'Import of 1M events',
  unit: 'ms',
  floor: 4,
  goal: 2,
  ours: importing(() => standardMix(MILLION)),
  rivals: { 'their rebuild': rebuilding(standardTables) },
};

export const importWithIds: Contest = {
  ...plainImport,
  name: 'import-ids',
  title: 'Import of 1M events with ids, each checked against its stream',
  ours: importing(() => withIds(standardMix(MILLION))),
};

export const largeImport: Contest = {
  name: 'import-5m',
  title: 'Import of 5M events',
  unit: 'ms',
  floor: 13,
  goal: 11,
  ours: importing(() => standardMix(5 * MILLION)),
  rivals: { '500k events': importing(() => standardMix(MILLION / 2)) },
};

export const largeRebuild: Contest = {
  name: 'rebuild-5m',
  title: 'Rebuild of 5M events',
  unit: 'ms',
  floor: 13,
  goal: 11,
  async prepare(store, defer) {
    defer(() => dropDatabase(beside(store)));
    await fillLog({ store }, standardMix(5 * MILLION));
    await fillLog({ store: beside(store) }, standardMix(MILLION / 2));
  },
  ours: underOneGiB(rebuilding(standardTables)),
  rivals: { '500k events': rebuilding(standardTables, beside) },
};

/** Adds up some of the sizes that MongoDB gives for the log's collections. */
function logSize(...sizes: string[]): Contender {
  return (url) =>
    withDb(url, async (db) => {
      let bytes = 0;
      for (const name of ['indextable.log.pages', 'indextable.log.streams']) {
        const stats = await db.command({ collStats: name });
        for (const size of sizes) bytes += stats[size];
      }
      return { value: bytes / MILLION };
    });
}

export const storedBytes: Contest = {
  name: 'bytes',
  title: 'The log of 1M events, before compression',
  unit: 'MB',
  goal: 1.3,
  prepare: (store) => fillLog({ store }, standardMix(MILLION)),
  ours: logSize('size'),
  rivals: {
    'their export': (store) =>
      withApp(standardTables, { store, workers: false }, async (app) => {
        let bytes = 0;
        for await (const event of app.export()) bytes += Buffer.byteLength(JSON.stringify(event)) + 1;
        return { value: bytes / MILLION };
      }),
  },
  beside: { 'on disk, with indexes': logSize('storageSize', 'totalIndexSize') },
};
