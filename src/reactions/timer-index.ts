import { encodeKey } from '../keys/key-codec.js';
import { beyond, EVERY_KEY } from '../keys/key-range.js';
import { TABLE_PREFIX, type Item, type Store, type Table, type Writes } from '../store/store.js';
import { keysOf, TableReader } from '../store/table-reader.js';

type Pending = { readonly at: number; readonly stream: string };

export function timerTableOf(reaction: string): Table {
  return { name: `${TABLE_PREFIX}timers.${reaction}`, spread: 'none' };
}

export function timerKeyOf(at: number, stream: string): string {
  return encodeKey(at, stream);
}

/** A reaction's timers by their time. It derives from the log, and a worker looks only at its first keys. */
export class TimerIndex {
  /** When the next one is due. Until the table has been read, any may be. */
  nextAt = -Infinity;
  private readonly reader: TableReader<Pending>;
  private readonly added = new Map<string, Pending>();

  constructor(store: Store, reaction: string) {
    this.reader = new TableReader(store, timerTableOf(reaction));
  }

  get unstaged(): number {
    return this.added.size;
  }

  async first(): Promise<Pending | undefined> {
    return (await this.reader.scan(EVERY_KEY, 1)).items[0]?.value;
  }

  /** The streams of the next timers. The cursor is the last one's key. */
  async page(after: string | null | undefined, limit: number): Promise<{ streams: string[]; cursor: string | null }> {
    const { items, more } = await this.reader.scan(after ? beyond(EVERY_KEY, after) : EVERY_KEY, limit);
    return { streams: items.map(({ value }) => value.stream), cursor: (more && items.at(-1)?.key) || null };
  }

  add(stream: string, at: number): void {
    this.added.set(timerKeyOf(at, stream), { at, stream });
    this.nextAt = Math.min(this.nextAt, at);
  }

  /** The writes for the next commit, which takes out up to `most` due timers. Gives the streams of those. */
  async stage(now: number, most: number): Promise<{ writes: Writes[]; due: string[] }> {
    let due: Item<Pending>[] = [];
    if (most > 0 && this.nextAt <= now) {
      const { items } = await this.reader.scan(EVERY_KEY, most + 1);
      due = items.filter(({ value }) => value.at <= now).slice(0, most);
      for (const { key } of due) this.added.delete(key);
      this.nextAt = items[due.length]?.value.at ?? Infinity;
      for (const { at } of this.added.values()) this.nextAt = Math.min(this.nextAt, at);
    }
    const inserts = [...this.added].map(([key, value]) => ({ key, value }));
    this.added.clear();
    const writes = inserts.length + due.length > 0 ? [{ table: this.reader.table, inserts, deletes: keysOf(due) }] : [];
    return { writes, due: due.map(({ value }) => value.stream) };
  }

  reset(): void {
    this.added.clear();
    this.nextAt = -Infinity;
  }
}
