import { LRUCache } from 'lru-cache';
import { hasCode } from '../errors.js';
import { REDACTED } from '../log/amendments/amendment.js';
import type { EventLog, LogEvent, StreamRead } from '../log/event-log.js';
import type { Aggregate } from './define-aggregate.js';
import type { Snapshots } from './snapshots.js';
import { EMPTY_STREAM, evolve, type StreamState } from './stream-state.js';

const CACHE_BYTES = 64 * 1024 * 1024;

/** A stream's state without the events that its aggregate cannot read, if there are any. */
export type ReadablePart = StreamState & { readonly isWhole: boolean };

/** Loads aggregates, reading only the events that the cache or a snapshot has not folded yet. */
export class StreamStates {
  private readonly cache = new LRUCache<string, StreamState>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ bytes }, stream) => bytes + stream.length + 300,
  });

  constructor(
    private readonly log: EventLog,
    private readonly snapshots: Snapshots,
  ) {}

  async load(aggregate: Aggregate, stream: string, { allowStale }: StreamRead = {}): Promise<StreamState> {
    const cached = this.cache.get(stream);
    if (cached && allowStale && this.log.appendOnly) return cached;
    const base = cached ?? (await this.snapshots.load(aggregate, stream));
    // Another process's snapshot may be ahead of a stale read, which would then seem not to have its last event.
    const continued = base && (await this.foldAfter(aggregate, stream, base, allowStale && base === cached));
    const loaded = continued ?? (await this.foldAfter(aggregate, stream, EMPTY_STREAM, allowStale)) ?? EMPTY_STREAM;
    await this.keep(aggregate, stream, base && continued ? base : EMPTY_STREAM, loaded);
    return loaded;
  }

  /** Good for telling which unique keys a stream holds, but never for deciding on. */
  async loadReadable(aggregate: Aggregate, stream: string): Promise<ReadablePart> {
    try {
      return { ...(await this.load(aggregate, stream)), isWhole: true };
    } catch (error) {
      if (!hasCode(error, 'invalid-event', 'handler-failed')) throw error;
    }
    let folded = EMPTY_STREAM;
    for await (const events of this.log.readStream(stream)) {
      for (const event of events) {
        try {
          folded = evolve(aggregate, folded, [event]);
        } catch {
          folded = { ...folded, revision: event.revision, eventId: event.id };
        }
      }
    }
    return { ...folded, isWhole: false };
  }

  /** Takes in the events that were just appended to a state. */
  advance(aggregate: Aggregate, stream: string, before: StreamState, events: readonly LogEvent[]): Promise<void> {
    return this.keep(aggregate, stream, before, evolve(aggregate, before, events));
  }

  private keep(aggregate: Aggregate, stream: string, before: StreamState, after: StreamState): Promise<void> {
    if (after === EMPTY_STREAM) this.cache.delete(stream);
    else this.cache.set(stream, after);
    return this.snapshots.offer(aggregate, stream, before, after);
  }

  /** Nothing, if the stream no longer has the base's last event: it was deleted, or the log is another. Nor if it was redacted since. */
  private async foldAfter(
    aggregate: Aggregate,
    stream: string,
    base: StreamState,
    allowStale?: boolean,
  ): Promise<StreamState | undefined> {
    let folded = base === EMPTY_STREAM ? base : undefined;
    for await (const events of this.log.readStream(stream, { from: Math.max(base.revision, 0), allowStale })) {
      if (base !== EMPTY_STREAM && events.some((each) => each.type === REDACTED && each.id !== base.eventId)) return;
      if (folded) folded = evolve(aggregate, folded, events);
      else if (events[0]?.id === base.eventId) folded = evolve(aggregate, base, events.slice(1));
      else return undefined;
    }
    return folded;
  }
}
