import { z } from 'zod';
import { IndexTableError, withoutCredentials } from '../errors.js';
import { encodeKey } from '../keys/key-codec.js';
import { under } from '../keys/key-range.js';
import type { LogEvent } from '../log/event-log.js';
import { packEvent, unpackEvent } from '../log/pack-event.js';
import { isPosition, type Position } from '../log/position.js';
import type { Item } from '../store/store.js';
import { keysOf, type TableReader } from '../store/table-reader.js';
import type { Failure } from './failure.js';

const PARKED_KEYS = under('parked');

/** An event set aside under an id. Only the id's first has failed; the others wait behind it. */
export type Parked = { readonly id: string; readonly event: string; readonly failure: Failure | null };

export const parkedEventSchema = z.object({
  id: z.string().describe('The row that it was for or, in a reaction, its stream'),
  type: z.string(),
  stream: z.string(),
  revision: z.int(),
  position: z.string(),
  error: z.string().nullable().describe('Why it failed. Null for one that only waits behind an earlier one'),
});

export type ParkedEvent = z.infer<typeof parkedEventSchema>;

/** The events that a projection has set aside by row, or a reaction by stream. */
export interface ParkedEvents {
  /** By id, and within an id in the log's order. */
  list(): AsyncGenerator<ParkedEvent>;
  /**
   * Runs an id's parked events again, or every id's. Gives the number of events that are still parked, in all.
   * A reaction's are handed to its worker, with a fresh set of attempts.
   */
  retry(id?: string): Promise<{ parked: number }>;
  /** Gives up for good on one of an id's parked events, and runs the others. `discarded` is false for a repeat. */
  discard(id: string, position: Position): Promise<{ parked: number; discarded: boolean }>;
}

export function checkDiscardPosition(position: unknown): void {
  if (isPosition(position)) return;
  throw new IndexTableError('invalid-input', 'Name the event to discard by its position, which the list gives');
}

/** What to store, in the same commit as the checkpoint that passes the event. */
export function toParkedItem(id: string, event: LogEvent, failure: Failure | null): Item<Parked> {
  return { key: encodeKey('parked', id, event.position), value: { id, event: packEvent(event), failure } };
}

/** The events that a consumer has set aside, by id and then in the log's order. */
export class Parking {
  constructor(private readonly reader: TableReader<Parked>) {}

  count(): Promise<number> {
    return this.reader.count(PARKED_KEYS);
  }

  async get(id: string, position: Position): Promise<LogEvent | undefined> {
    const parked = await this.reader.get(encodeKey('parked', id, position));
    return parked && unpackEvent(parked.event);
  }

  async keysOf(id: string): Promise<string[]> {
    const keys: string[] = [];
    for await (const items of this.reader.inChunks(under('parked', id))) keys.push(...keysOf(items));
    return keys;
  }

  /** An id's first events, by their keys. */
  async firstOf(id: string, limit: number): Promise<{ events: Map<string, LogEvent>; more: boolean }> {
    const { items, more } = await this.reader.scan(under('parked', id), limit);
    return { events: new Map(items.map(({ key, value }) => [key, unpackEvent(value.event)])), more };
  }

  /** The event that each id is stuck at, some ids at a time. */
  async *stuckEvents(): AsyncGenerator<Map<string, LogEvent>> {
    let previous: string | undefined;
    for await (const items of this.reader.inChunks(PARKED_KEYS)) {
      const firsts = items.map(({ value }) => value).filter(({ id }) => previous !== (previous = id));
      yield new Map(firsts.map(({ id, event }) => [id, unpackEvent(event)]));
    }
  }

  async *list(): AsyncGenerator<ParkedEvent> {
    for await (const items of this.reader.inChunks(PARKED_KEYS)) {
      for (const { id, event, failure } of items.map(({ value }) => value)) {
        const { type, stream, revision, position } = unpackEvent(event);
        yield { id, type, stream, revision, position, error: failure ? withoutCredentials(failure.message) : null };
      }
    }
  }
}
