import { Batcher } from '../async/batcher.js';
import { beyond } from '../keys/key-range.js';
import type { Fields } from '../values/plain-data.js';
import type { Item, KeyRange, Scan, Scanned, ScanRange, Store, Table } from './store.js';

const sharedReaders = new WeakMap<Store, Map<Table, TableReader<Fields>>>();

/** Reads of one table whose values are all of one type. Those issued in the same tick share round trips. */
export class TableReader<Value extends Fields> {
  private readonly gets: Batcher<readonly string[], (Value | undefined)[]>;
  private readonly scans: Batcher<Scan, Scanned<Value>>;

  constructor(
    private readonly store: Store,
    readonly table: Table,
  ) {
    this.scans = new Batcher((scans) => store.scan(table, scans) as Promise<Scanned<Value>[]>);
    this.gets = new Batcher(async (lists) => {
      const values = (await store.get(table, lists.flat())) as (Value | undefined)[];
      let end = 0;
      return lists.map((keys) => values.slice(end, (end += keys.length)));
    });
  }

  async get(key: string): Promise<Value | undefined> {
    return (await this.gets.load([key]))[0];
  }

  getMany(keys: readonly string[]): Promise<(Value | undefined)[]> {
    return keys.length === 0 ? Promise.resolve([]) : this.gets.load(keys);
  }

  /** The values of at least the first key, and of as many more as fit in a bounded amount of memory. */
  getLeading(keys: readonly string[]): Promise<(Value | undefined)[]> {
    return this.store.getLeading(this.table, keys) as Promise<(Value | undefined)[]>;
  }

  /** Hands each key's value to `use` and keeps only its result, so that large values are never all in memory. */
  async mapEach<Result>(
    keys: readonly string[],
    use: (value: Value | undefined, at: number) => Result,
  ): Promise<Result[]> {
    const results: Result[] = [];
    for (let count = keys.length; results.length < keys.length;) {
      const values = await this.getLeading(keys.slice(results.length, results.length + count));
      for (const value of values) results.push(use(value, results.length));
      count = Math.ceil(values.length * 1.25);
    }
    return results;
  }

  scan({ from, to, field }: ScanRange, limit: number, reverse = false): Promise<Scanned<Value>> {
    return this.scans.load({ from, to, field, limit, reverse });
  }

  async last(range: KeyRange): Promise<Item<Value> | undefined> {
    return (await this.scan(range, 1, true)).items[0];
  }

  count(range: KeyRange): Promise<number> {
    return this.store.count(this.table, range);
  }

  /** The whole range, a chunk at a time. The next chunk is on its way while the caller works on this one. */
  async *inChunks(
    range: ScanRange,
    size = 1_000,
    sizeAfter = (_: Item<Value>[]): number => size,
  ): AsyncGenerator<Item<Value>[]> {
    let next: Promise<Scanned<Value>> | undefined = this.scan(range, size);
    while (next) {
      const { items, more }: Scanned<Value> = await next;
      const last = items.at(-1);
      next = more && last ? this.scan({ ...range, ...beyond(range, last.key) }, sizeAfter(items)) : undefined;
      next?.catch(() => undefined); // It is awaited later, or not at all if the caller leaves.
      if (last) yield items;
    }
  }

  async all(range: KeyRange): Promise<Item<Value>[]> {
    const all: Item<Value>[] = [];
    for await (const items of this.inChunks(range)) all.push(...items);
    return all;
  }
}

/** The same reader for each part of a process that keeps its own kind of value in the table, so that they share round trips. */
export function sharedReader<Value extends Fields>(store: Store, table: Table): TableReader<Value> {
  const readers = sharedReaders.get(store) ?? new Map<Table, TableReader<Fields>>();
  const reader = readers.get(table) ?? new TableReader(store, table);
  sharedReaders.set(store, readers.set(table, reader));
  return reader as TableReader<Value>;
}

export function keysOf(items: readonly { readonly key: string }[]): string[] {
  return items.map(({ key }) => key);
}
