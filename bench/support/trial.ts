import { setTimeout } from 'node:timers/promises';
import { createApp, type App, type AppDefinition, type AppOptions, type PortableEvent } from 'indextable';
import { MongoClient, type Db } from 'mongodb';

export interface Measured {
  readonly value: number;
  /** Must be the same for every contender of a contest that gives one. */
  readonly answers?: string;
  readonly note?: string;
}

/** Contenders that do the same work. Each run of each has a process of its own, and they take turns. */
export interface Contest {
  readonly name: string;
  readonly title: string;
  /** For a rate more is better, and for a time or a size less. */
  readonly unit: 'events/s' | 'commands/s' | 'lookups/s' | 'ms' | 'MB';
  readonly floor?: number;
  readonly goal?: number;
  /** Runs once, and may give a second URL for the contenders. `defer` takes what to do afterwards. */
  readonly prepare?: (url: string, defer: (cleanUp: () => unknown) => void) => Promise<string | void>;
  readonly ours: Contender;
  /** We are measured against the best of them. */
  readonly rivals: Record<string, Contender>;
  /** Shown, but not compared with. */
  readonly beside?: Record<string, Contender>;
}

export function isRate({ unit }: Contest): boolean {
  return unit.endsWith('/s');
}

export type Contender = (url: string, other: string) => Promise<Measured>;

export async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return (performance.now() - startedAt) / 1_000;
}

/** The CPU time that this process takes in a minute, once V8 has collected the garbage of the work before it. */
export async function idleCpuMs(): Promise<number> {
  await setTimeout(50_000);
  const before = process.cpuUsage();
  await setTimeout(60_000);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1_000;
}

/** The most memory that this process has had, as a note beside a figure. */
export function peakMemory(): string {
  return `${Math.round(process.resourceUsage().maxRSS / 1024)} MiB resident`;
}

export function median(values: readonly number[]): number {
  return values.toSorted((one, other) => one - other)[values.length >> 1]!;
}

/** The write concern that indextable always uses. */
const DURABLE = { w: 'majority', journal: true } as const;

export async function withDb<Result>(url: string, work: (db: Db) => Promise<Result>): Promise<Result> {
  const client = new MongoClient(url, { writeConcern: DURABLE });
  return work(client.db()).finally(() => client.close());
}

export async function withApp<Result>(
  definition: AppDefinition,
  options: AppOptions,
  work: (app: App) => Promise<Result>,
): Promise<Result> {
  const app = await createApp(definition, options);
  return work(app as App).finally(() => app.close());
}

export async function fillLog(options: AppOptions, events: Iterable<PortableEvent>): Promise<void> {
  await withApp({ aggregates: [], projections: [], reactions: [] }, options, (app) => app.import(events));
}

export function dropDatabase(url: string): Promise<unknown> {
  return withDb(url, (db) => db.dropDatabase());
}

/** Leaves the log, and nothing that was made from it. */
export function dropTables(url: string): Promise<void> {
  return withDb(url, async (db) => {
    for (const { name } of await db.listCollections().toArray()) {
      if (/\.g\d+\.|\.control$|^hand\.|^bare\./.test(name)) await db.dropCollection(name);
    }
  });
}

export function caughtUp(app: App): Promise<unknown> {
  const patiently = { waitFor: 'latest', timeout: 3_600_000 };
  return Promise.all(
    app.definition.projections.map((projection) =>
      app.query(projection).scan(patiently)[Symbol.asyncIterator]().next(),
    ),
  );
}

/** Each caller starts its next call when its last one has ended. */
export function inParallel(callers: number, work: (caller: number) => Promise<void>): Promise<unknown> {
  return Promise.all(Array.from({ length: callers }, (_, caller) => work(caller)));
}
