import { encodeKey } from '../keys/key-codec.js';
import { under } from '../keys/key-range.js';
import type { LogEvent } from '../log/event-log.js';
import type { Store } from '../store/store.js';
import { TableReader } from '../store/table-reader.js';
import { DISCARDS } from './shared-tables.js';

/** The events that a projection skips for some row, in every generation. */
export class Discards {
  private constructor(
    private readonly projection: string,
    private readonly keys: ReadonlySet<string>,
  ) {}

  static async load(store: Store, projection: string): Promise<Discards> {
    const items = await new TableReader(store, DISCARDS).all(under(projection));
    return new Discards(projection, new Set(items.map(({ key }) => key)));
  }

  static async add(store: Store, projection: string, id: string, event: LogEvent): Promise<void> {
    const discard = {
      key: encodeKey(projection, id, event.id),
      value: { id, stream: event.stream, position: event.position },
    };
    await store.commit({ writes: [{ table: DISCARDS, updates: [discard] }] });
  }

  has(id: string, event: LogEvent): boolean {
    return this.keys.size > 0 && this.keys.has(encodeKey(this.projection, id, event.id));
  }
}
