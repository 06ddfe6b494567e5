import pTimeout from 'p-timeout';
import { Alarm } from '../async/alarm.js';
import { aborted, IndexTableError } from '../errors.js';
import type { Catalog } from '../generations/catalog.js';
import { partitionsOf, type Checkpoints, type Partition } from '../generations/checkpoints.js';
import { logMismatch, toFailure } from '../generations/failure.js';
import { failureOf, type Failure, type Generation } from '../generations/generation.js';
import { bucketOf } from '../keys/bucket.js';
import type { EventLog } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import type { Need, Pointer } from './pointer.js';
import type { WaitOptions } from './query-types.js';

const DEFAULT_TIMEOUT_MS = 5_000;
const POLL_MS = 100;

export interface QuerySources {
  readonly log: EventLog;
  readonly catalog: Catalog;
  readonly checkpoints: Checkpoints;
}

/** Waits until a generation can answer a query, and has passed a position if one is given. */
export class Waiter {
  /** The generation whose checkpoints are known to be of this log. */
  private vetted = 0;

  constructor(
    private readonly sources: QuerySources,
    private readonly projection: Projection,
    private readonly pointer: Pointer,
  ) {}

  async wait(need: Need, waitFor: Position | undefined, options: WaitOptions): Promise<Generation> {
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
    if (position !== undefined) await this.awaitOwnWorkers(need, position, over);
    let alarm: Alarm | undefined;
    try {
      for (;;) {
        const seen = this.pointer.trusted(need);
        if (seen && this.hasPassed(seen, need, position)) return seen;
        const [entry] = await Promise.all([this.pointer.refresh(), seen && checkpoints.readAll(seen)]);
        const generation = this.pointer.choose(entry, need);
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

  /** Workers in this process say at once what they commit, so for a moment there is no need to ask the store. */
  private async awaitOwnWorkers(need: Need, position: Position, over: AbortSignal): Promise<void> {
    const { checkpoints } = this.sources;
    const generation = this.pointer.trusted(need);
    if (!generation || this.projection.inline) return;
    const alarm = new Alarm(checkpoints.written, over);
    for (const until = performance.now() + POLL_MS; performance.now() < until && !over.aborted;) {
      const behind = this.behind(generation, need, position);
      for (const { key } of behind) checkpoints.awaited.next({ key, position });
      if (behind.length === 0 || !behind.every((partition) => checkpoints.isOurs(partition))) break;
      await alarm.sleep(until - performance.now());
    }
    alarm.stop();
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
    if (sighting && !this.pointer.choose(sighting.entry, need)) {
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

function halted(projection: string, { message, stream, position }: Failure): IndexTableError {
  const details = { projection, ...(stream !== undefined && position !== undefined && { stream, position }) };
  return new IndexTableError('halted', `Projection "${projection}" has halted: ${message}`, { details });
}
