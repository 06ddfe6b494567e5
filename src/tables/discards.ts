import { encodeKey } from '../keys/key-codec.js';
import { EVERY_KEY, under } from '../keys/key-range.js';
import type { LogEvent } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import { TABLE_PREFIX, type Item, type KeyRange, type Store, type Table } from '../store/store.js';
import { TableReader } from '../store/table-reader.js';
import { groupBy } from '../values/group-by.js';

/** The parked events that an operator gave up on. They outlive every generation. */
export const DISCARDS: Table = { name: `${TABLE_PREFIX}discards`, spread: 'none' };

/** A row of a projection that skips some event. */
export interface Discard {
  readonly projection: string;
  readonly id: string;
}

/** What tells an event from all others, also after a move to another log has given it a new position. */
type EventIdentity = Pick<LogEvent, 'stream' | 'id'> & Partial<Pick<LogEvent, 'recordedAt' | 'position'>>;

export type DiscardOf = readonly [Discard, EventIdentity];

type StoredDiscard = Pick<Discard, 'id'> & Pick<EventIdentity, 'stream' | 'recordedAt' | 'position'>;

/** The events that projections skip for some row, in every generation. */
export class Discards {
  private readonly byStream: ReadonlyMap<string, Item<StoredDiscard>[]>;

  private constructor(items: readonly Item<StoredDiscard>[]) {
    this.byStream = groupBy(items, ({ value }) => value.stream);
  }

  /** The discards of one projection, or of all. */
  static async load(store: Store, projection?: string): Promise<Discards> {
    return new Discards(await new TableReader<StoredDiscard>(store, DISCARDS).all(rangeOf(projection)));
  }

  static async add(store: Store, discards: readonly DiscardOf[]): Promise<void> {
    const items = discards.map(([{ projection, id }, { stream, id: eventId, recordedAt, position }]) => ({
      key: encodeKey(projection, id, eventId, stream, recordedAt ?? null),
      value: { id, stream, ...(recordedAt !== undefined && { recordedAt }), ...(position && { position }) },
    }));
    await store.load(DISCARDS, items);
  }

  /** Of one projection, or of all. */
  static async remove(store: Store, projection?: string, isDue = (_: StoredDiscard): boolean => true): Promise<void> {
    for await (const items of new TableReader<StoredDiscard>(store, DISCARDS).inChunks(rangeOf(projection))) {
      const deletes = items.flatMap(({ key, value }) => (isDue(value) ? key : []));
      await store.commit({ writes: [{ table: DISCARDS, deletes }] });
    }
  }

  has(id: string, event: LogEvent): boolean {
    return this.byStream.size > 0 && this.of(event).some((discard) => discard.id === id);
  }

  hasAt(id: string, position: Position): boolean {
    return [...this.byStream.values()].flat().some(({ value }) => value.id === id && value.position === position);
  }

  of(event: LogEvent): Discard[] {
    return (this.byStream.get(event.stream) ?? []).flatMap(({ key, value: { id, recordedAt } }) => {
      // A projection's name needs no escaping, so it stands in the key as it is.
      const projection = key.slice(1, key.indexOf(' '));
      const isSame = (recordedAt ?? event.recordedAt) === event.recordedAt;
      return isSame && key.startsWith(encodeKey(projection, id, event.id)) ? [{ projection, id }] : [];
    });
  }
}

function rangeOf(projection: string | undefined): KeyRange {
  return projection === undefined ? EVERY_KEY : under(projection);
}
