import { z } from 'zod';
import { IndexTableError, withoutCredentials } from '../errors.js';
import { encodeKey } from '../keys/key-codec.js';
import { beyond, compareKeys, overlap, under } from '../keys/key-range.js';
import type { LogEvent } from '../log/event-log.js';
import { packEvent, unpackEvent } from '../log/pack-event.js';
import { isPosition, type Position } from '../log/position.js';
import { aBoolean, checkOptions, optionsOf } from '../schemas/check-options.js';
import type { Item, KeyRange } from '../store/store.js';
import { keysOf, type TableReader } from '../store/table-reader.js';
import type { Failure } from './failure.js';

const PARKED_KEYS = under('parked');
/** The first read is enough for one page of a list. */
const EVENTS_AT_ONCE = { first: 128, later: 1_000 };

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

export interface ParkedListOptions {
  /** Only this row's events, or this stream's. */
  readonly id?: string;
  /** Only the event that each id is stuck at, and none that waits behind it. */
  readonly stuck?: boolean;
  /** Goes on after this event. */
  readonly after?: Pick<ParkedEvent, 'id' | 'position'>;
}

const expected = optionsOf({
  id: z.string().optional().describe('a string'),
  stuck: aBoolean.optional(),
  after: z
    .object({ id: z.string(), position: z.string().refine(isPosition) })
    .optional()
    .describe('a parked event'),
});

export function checkParkedListOptions(options: ParkedListOptions): void {
  checkOptions('list', options, expected, 'invalid-input');
}

/** The events that a projection has set aside by row, or a reaction by stream. */
export interface ParkedEvents {
  /** By id, and within an id in the log's order. */
  list(options?: ParkedListOptions): AsyncGenerator<ParkedEvent>;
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
    for await (const stuck of this.inChunks({ stuck: true })) {
      yield new Map(stuck.map(({ id, event }) => [id, unpackEvent(event)]));
    }
  }

  async *list(options: ParkedListOptions): AsyncGenerator<ParkedEvent> {
    for await (const chunk of this.inChunks(options)) {
      for (const { id, event, failure } of chunk) {
        const { type, stream, revision, position } = unpackEvent(event);
        yield { id, type, stream, revision, position, error: failure ? withoutCredentials(failure.message) : null };
      }
    }
  }

  private async *inChunks({ id, stuck, after }: ParkedListOptions): AsyncGenerator<Parked[]> {
    const wanted = id === undefined ? PARKED_KEYS : under('parked', id);
    // Skipping to the next id spares reading all that waits behind a busy one.
    const past = (id: string, key: string): KeyRange =>
      overlap(wanted, stuck ? { from: under('parked', id).to, to: wanted.to } : beyond(wanted, key));
    let left = after ? past(after.id, encodeKey('parked', after.id, after.position)) : wanted;
    for (let limit = EVENTS_AT_ONCE.first; compareKeys(left.from, left.to) < 0; limit = EVENTS_AT_ONCE.later) {
      const { items, more } = await this.reader.scan(left, limit);
      yield items.map(({ value }) => value).filter((each, at, all) => !stuck || each.id !== all[at - 1]?.id);
      const last = items.at(-1);
      if (!more || !last) return;
      left = past(last.value.id, last.key);
    }
  }
}
