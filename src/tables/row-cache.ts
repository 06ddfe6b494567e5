import { LRUCache } from 'lru-cache';
import { encodeText } from '../keys/key-codec.js';
import { ABSENT, memoryOf, toRowState, type RowState, type StoredRow } from '../projections/row-state.js';
import type { Table } from '../store/store.js';
import type { TableReader } from '../store/table-reader.js';

const FETCH = { least: 16, first: 64, most: 8_192, bytes: 4 * 1024 * 1024 };

/** A partition's committed rows, of which the recently used stay in memory. */
export class RowCache {
  /** For how many events to fetch rows at a time. It follows the last fetch, so that few rows are read in vain. */
  eventsPerFetch = FETCH.first;
  readonly table: Table;
  private readonly states: LRUCache<string, RowState>;

  constructor(
    private readonly rows: TableReader<StoredRow>,
    bytes: number,
    readonly keyStart = '',
  ) {
    this.table = rows.table;
    this.states = new LRUCache({ maxSize: bytes, sizeCalculation: memoryOf });
  }

  /**
   * The state of each id: the uncommitted one if there is any, and otherwise the cache's or the store's.
   * Where the rows are too large to hold at once, ids after the first `needed` may be left out.
   */
  async fetch(
    ids: readonly string[],
    uncommitted?: (id: string) => RowState | undefined,
    needed = ids.length,
  ): Promise<Map<string, RowState>> {
    const states = new Map<string, RowState>();
    let missing: string[] = [];
    let neededMissing = 0;
    ids.forEach((id, at) => {
      if (states.has(id)) return;
      const known = uncommitted?.(id) ?? this.states.get(id);
      states.set(id, known ?? ABSENT);
      if (!known && missing.push(id) && at < needed) neededMissing++;
    });

    let [bytes, fetched] = [1, 0];
    while (missing.length > 0 && (fetched === 0 || fetched < neededMissing)) {
      const stored = await this.rows.getLeading(missing.map((id) => this.keyStart + encodeText(id)));
      stored.forEach((value, at) => {
        if (!value) return;
        const [id, state] = [missing[at] as string, toRowState(value)];
        states.set(id, state);
        this.states.set(id, state);
        bytes += state.bytes;
      });
      fetched += stored.length;
      missing = missing.slice(stored.length);
    }
    for (const id of missing) states.delete(id);

    const fitting = Math.floor(((missing.length > 0 ? fetched : this.eventsPerFetch) * FETCH.bytes) / bytes);
    this.eventsPerFetch = Math.max(FETCH.least, Math.min(fitting, this.eventsPerFetch * 4, FETCH.most));
    return states;
  }

  set(id: string, state: RowState): void {
    this.states.set(id, state);
  }

  clear(): void {
    this.states.clear();
  }
}
