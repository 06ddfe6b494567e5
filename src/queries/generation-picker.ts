import pTimeout from 'p-timeout';
import { Alarm } from '../async/alarm.js';
import { msSince } from '../async/moment.js';
import { partitionOf, type Checkpoint, type Checkpoints, type Partition } from '../consumers/checkpoints.js';
import { logMismatch, toFailure, type Failure } from '../consumers/failure.js';
import { aborted, IndexTableError } from '../errors.js';
import { bucketOf } from '../keys/bucket.js';
import type { EventLog } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import type { IndexLayout } from '../projections/index-definition.js';
import { TRUST_MS, type Catalog } from '../tables/catalog.js';
import { failureOf, generationFor, partitionsOf, type CatalogEntry, type Generation } from '../tables/generation.js';
import type { GenerationTables } from '../tables/generation-tables.js';
import { isSameData } from '../values/plain-data.js';
import type { WaitOptions } from './query-types.js';

const DEFAULT_TIMEOUT_MS = 5_000;
const POLL_MS = 100;

/** What a query reads: an index, one row, or neither for the whole fact table. */
export interface Need {
  readonly index?: IndexLayout;
  readonly id?: string;
}

/** Runs each query of one projection on a generation that can answer it, and has passed a position if one is given. */
export class GenerationPicker {
  /** The number of the generation whose checkpoints are known to be of this log. */
  private confirmed = 0;

  constructor(
    private readonly projection: Projection,
    private readonly log: EventLog,
    private readonly catalog: Catalog,
    private readonly checkpoints: Checkpoints,
  ) {}

  /** Waits and reads in the same generation. */
  async read<Result>(
    need: Need,
    options: WaitOptions,
    work: (tables: GenerationTables) => Promise<Result>,
  ): Promise<Result> {
    const { catalog, projection } = this;
    const waitFor = projection.inline ? (options.waitFor ?? 'latest') : options.waitFor;
    for (;;) {
      if (options.signal?.aborted) throw aborted(options.signal);
      const generation = (waitFor === undefined && this.recent(need)) || (await this.wait(need, waitFor, options));
      const readAt = catalog.lastSeen(projection.name)?.at;
      const result = await work(catalog.tablesOf(generation));
      if ((readAt && msSince(readAt) < TRUST_MS) || (await catalog.stillHas(generation))) return result;
    }
  }

  private recent(need: Need): Generation | undefined {
    return this.choose(this.catalog.recent(this.projection.name), need);
  }

  /** Until its own generation is ready, a definition reads the rows and unchanged indexes of an older one. */
  private choose(entry: CatalogEntry | undefined, { index }: Need): Generation | undefined {
    const generation = entry && generationFor(entry, this.projection);
    if (!index || generation?.fingerprint === this.projection.fingerprint) return generation;
    return generation?.indexes.some((stored) => isSameData(stored, index)) ? generation : undefined;
  }

  private async wait(need: Need, waitFor: Position | undefined, options: WaitOptions): Promise<Generation> {
    const { timeout = DEFAULT_TIMEOUT_MS, signal } = options;
    const over = new AbortController();
    const fallback = (): Promise<never> => Promise.reject(this.timedOut(need, waitFor, timeout));
    try {
      const waiting = this.waitUntil(need, waitFor, over.signal);
      return await pTimeout(waiting, { milliseconds: Math.max(timeout, 1), signal, fallback });
    } catch (error) {
      over.abort();
      throw signal?.aborted ? aborted(signal) : error;
    }
  }

  private async waitUntil(need: Need, waitFor: Position | undefined, over: AbortSignal): Promise<Generation> {
    const { catalog, checkpoints, projection } = this;
    const position = waitFor === 'latest' ? (await this.log.head()).position : waitFor;
    const first = position !== undefined && !projection.inline && this.recent(need);
    if (first) await checkpoints.awaitOwn(partitionsFor(first, need), position, POLL_MS, over);
    let alarm: Alarm | undefined;
    try {
      for (;;) {
        const seen = this.recent(need);
        if (seen && this.hasPassed(seen, need, position)) return seen;
        const [entry] = await Promise.all([
          catalog.read(projection.name),
          seen && checkpoints.readAll(partitionsOf(seen)),
        ]);
        const generation = this.choose(entry, need);
        if (generation && position !== undefined) await this.confirmLog(generation);
        if (generation && this.hasPassed(generation, need, position)) return generation;
        // Only checkpoints that were just read can tell of a halt: an older one may have been cleared.
        if (generation && generation.number !== seen?.number) continue;
        const behind = generation && this.behind(generation, need, position ?? '');
        const failure = behind ? behind.find((each) => each?.halted)?.halted : failureOf(entry, projection);
        if (failure) throw halted(projection.name, failure);
        await (alarm ??= new Alarm(checkpoints.changes, over)).sleep(POLL_MS);
        over.throwIfAborted();
      }
    } finally {
      alarm?.stop();
    }
  }

  /** Positions of two logs compare, but mean nothing to each other. */
  private async confirmLog(generation: Generation): Promise<void> {
    if (this.confirmed === generation.number) return;
    const { name } = this.projection;
    for (const checkpoint of await this.checkpoints.readAll(partitionsOf(generation))) {
      if (!(await this.log.contains(checkpoint))) throw halted(name, toFailure(logMismatch(name, checkpoint)));
    }
    this.confirmed = generation.number;
  }

  private hasPassed(generation: Generation, need: Need, position: Position | undefined): boolean {
    if (position === undefined) return true;
    return this.confirmed === generation.number && this.behind(generation, need, position).length === 0;
  }

  /** The last seen checkpoints, if any, of the partitions that have not passed the position. */
  private behind(generation: Generation, need: Need, position: Position): (Checkpoint | undefined)[] {
    return partitionsFor(generation, need)
      .map((partition) => this.checkpoints.lastSeen(partition))
      .filter((each) => !each || each.position < position || each.halted?.code === 'log-mismatch');
  }

  private timedOut(need: Need, waitFor: Position | undefined, timeout: number): IndexTableError {
    const { name } = this.projection;
    const entry = this.catalog.lastSeen(name)?.entry;
    const options = { details: { projection: name } };
    if (entry && !this.choose(entry, need)) {
      const what = `${need.index ? `Index "${need.index.name}" of projection` : 'Projection'} "${name}"`;
      const message = `${what} is not built yet. A worker builds it, and so does a rebuild`;
      return new IndexTableError('not-ready', message, options);
    }
    if (!waitFor) return new IndexTableError('unavailable', `The store gave no answer within ${timeout} ms`);
    const place = waitFor === 'latest' ? 'the latest event' : `position ${waitFor}`;
    return new IndexTableError('timeout', `Projection "${name}" did not reach ${place} within ${timeout} ms`, options);
  }
}

/** The partitions that could hold the answer. */
function partitionsFor(generation: Generation, { id }: Need): Partition[] {
  if (id === undefined) return partitionsOf(generation);
  return [partitionOf(generation.projection, generation.number, bucketOf(id, generation.partitions))];
}

function halted(projection: string, { message, stream, position }: Failure): IndexTableError {
  const details = { projection, ...(stream !== undefined && position !== undefined && { stream, position }) };
  return new IndexTableError('halted', `Projection "${projection}" has halted: ${message}`, { details });
}
