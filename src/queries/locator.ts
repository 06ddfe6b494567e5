import pTimeout from 'p-timeout';
import { Alarm } from '../async/alarm.js';
import { isSameData } from '../data/plain-data.js';
import { aborted, IndexTableError } from '../errors.js';
import type { Catalog, Sighting } from '../generations/catalog.js';
import { partitionsOf, type Checkpoints, type Partition } from '../generations/checkpoints.js';
import { logMismatch, toFailure } from '../generations/failure.js';
import {
  failureOf,
  generationFor,
  type CatalogEntry,
  type Failure,
  type Generation,
} from '../generations/generation.js';
import type { GenerationTables } from '../generations/generation-tables.js';
import { RECHECK_MS, REFRESH_MS, TRUST_MS } from '../generations/lifetimes.js';
import { bucketOf } from '../keys/bucket.js';
import type { EventLog } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import type { IndexLayout } from '../projections/index-definition.js';
import type { WaitOptions } from './query-types.js';

const DEFAULT_TIMEOUT_MS = 5_000;
const POLL_MS = 100;

/** What a query reads: an index, one row, or neither for the whole fact table. */
export interface Need {
  readonly index?: IndexLayout;
  readonly id?: string;
}

export interface QuerySources {
  readonly log: EventLog;
  readonly catalog: Catalog;
  readonly checkpoints: Checkpoints;
}

/** Finds the generation that can answer a query, waiting for it to exist or to pass a position if need be. */
export class Locator {
  private isRefreshing = false;
  /** The generation whose checkpoints are known to be of this log. */
  private vetted = 0;

  constructor(
    private readonly sources: QuerySources,
    private readonly projection: Projection,
  ) {}

  /** Waits and reads in the same generation. */
  async read<Result>(
    need: Need,
    options: WaitOptions,
    work: (tables: GenerationTables) => Promise<Result>,
  ): Promise<Result> {
    const { catalog } = this.sources;
    for (;;) {
      const waitFor = this.projection.inline ? (options.waitFor ?? 'latest') : options.waitFor;
      if (options.signal?.aborted) throw aborted(options.signal);
      const generation = (waitFor === undefined && this.trusted(need)) || (await this.wait(need, waitFor, options));
      const trustedAt = catalog.lastSeen(this.projection.name)?.at ?? 0;
      const result = await work(catalog.tablesOf(generation));
      if (Math.abs(Date.now() - trustedAt) < RECHECK_MS) return result;
      const { generations } = await catalog.read(this.projection.name);
      if (generations.some(({ number }) => number === generation.number)) return result;
    }
  }

  private trusted(need: Need): Generation | undefined {
    const sighting = this.sources.catalog.lastSeen(this.projection.name);
    if (!sighting || ageOf(sighting) > TRUST_MS) return undefined;
    if (ageOf(sighting) > REFRESH_MS && !this.isRefreshing) {
      this.isRefreshing = true;
      // If this fails, so will the read that a later query must wait for.
      void this.readCatalog()
        .catch(() => undefined)
        .finally(() => (this.isRefreshing = false));
    }
    return this.choose(sighting.entry, need);
  }

  private async readCatalog(): Promise<CatalogEntry> {
    const entry = await this.sources.catalog.read(this.projection.name);
    // A reader may have no right to write.
    this.sources.catalog.markUsed(this.projection, Date.now()).catch(() => undefined);
    return entry;
  }

  private choose(entry: CatalogEntry, { index }: Need): Generation | undefined {
    const generation = generationFor(entry, this.projection);
    if (!index || generation?.fingerprint === this.projection.fingerprint) return generation;
    return generation?.indexes.some((stored) => isSameData(stored, index)) ? generation : undefined;
  }

  private async wait(need: Need, waitFor: Position | undefined, options: WaitOptions): Promise<Generation> {
    const { timeout = DEFAULT_TIMEOUT_MS, signal } = options;
    const over = new AbortController();
    const fallback = (): never => {
      throw this.timedOut(need, waitFor, timeout);
    };
    try {
      const waiting = this.waitUntil(need, waitFor, over.signal);
      return await pTimeout(waiting, { milliseconds: Math.max(timeout, 1), signal, fallback });
    } catch (error) {
      over.abort();
      throw signal?.aborted ? aborted(signal) : error;
    }
  }

  private async waitUntil(need: Need, waitFor: Position | undefined, over: AbortSignal): Promise<Generation> {
    const { log, checkpoints } = this.sources;
    const position = waitFor === 'latest' ? (await log.head()).position : waitFor;
    let alarm: Alarm | undefined;
    try {
      for (;;) {
        const seen = this.trusted(need);
        if (seen && this.hasPassed(seen, need, position)) return seen;
        const [entry] = await Promise.all([this.readCatalog(), seen && checkpoints.readAll(seen)]);
        const generation = this.choose(entry, need);
        if (generation && position !== undefined) await this.vet(generation);
        if (generation && this.hasPassed(generation, need, position)) return generation;
        // Only what was just read can tell of a halt: an older one may have been cleared.
        if (generation && generation.number !== seen?.number) continue;
        const failure = generation ? this.haltOf(generation, need, position) : failureOf(entry, this.projection);
        if (failure) throw halted(this.projection.name, failure);
        await (alarm ??= new Alarm(checkpoints.changes, over)).sleep(POLL_MS);
        over.throwIfAborted();
      }
    } finally {
      alarm?.stop();
    }
  }

  /** Positions of two logs compare, but mean nothing to each other. */
  private async vet(generation: Generation): Promise<void> {
    if (this.vetted === generation.number) return;
    for (const checkpoint of await this.sources.checkpoints.readAll(generation)) {
      if (checkpoint && !(await this.sources.log.contains(checkpoint))) {
        throw halted(this.projection.name, toFailure(logMismatch(checkpoint)));
      }
    }
    this.vetted = generation.number;
  }

  private hasPassed(generation: Generation, need: Need, position: Position | undefined): boolean {
    if (position === undefined) return true;
    return this.vetted === generation.number && this.behind(generation, need, position).length === 0;
  }

  private haltOf(generation: Generation, need: Need, position: Position | undefined): Failure | undefined {
    const behind = this.behind(generation, need, position ?? '');
    return behind.flatMap((partition) => this.sources.checkpoints.lastSeen(partition)?.halted ?? [])[0];
  }

  /** The partitions that could hold the answer and have not passed the position. */
  private behind(generation: Generation, { id }: Need, position: Position): Partition[] {
    return partitionsOf(generation).filter((partition) => {
      if (id !== undefined && bucketOf(id, generation.partitions) !== partition.index) return false;
      const checkpoint = this.sources.checkpoints.lastSeen(partition);
      return !checkpoint || checkpoint.position < position || checkpoint.halted?.code === 'log-mismatch';
    });
  }

  private timedOut(need: Need, waitFor: Position | undefined, timeout: number): IndexTableError {
    const { name } = this.projection;
    const sighting = this.sources.catalog.lastSeen(name);
    const options = { details: { projection: name } };
    if (sighting && !this.choose(sighting.entry, need)) {
      const what = `${need.index ? `Index "${need.index.name}" of projection` : 'Projection'} "${name}"`;
      return new IndexTableError(
        'not-ready',
        `${what} is not built yet. A worker builds it, and so does a rebuild`,
        options,
      );
    }
    if (waitFor === undefined)
      return new IndexTableError('unavailable', `The store gave no answer within ${timeout} ms`);
    const place = waitFor === 'latest' ? 'the latest event' : `position ${waitFor}`;
    return new IndexTableError('timeout', `Projection "${name}" did not reach ${place} within ${timeout} ms`, options);
  }
}

function ageOf({ at }: Sighting): number {
  return Math.abs(Date.now() - at);
}

function halted(projection: string, { message, stream, position }: Failure): IndexTableError {
  const details = { projection, ...(stream !== undefined && position !== undefined && { stream, position }) };
  return new IndexTableError('halted', `Projection "${projection}" has halted: ${message}`, { details });
}
