import { LRUCache } from 'lru-cache';
import { encodeText } from '../keys/key-codec.js';
import { ABSENT, memoryOf, toRowState, type RowState, type StoredRow } from '../projections/row-state.js';
import type { TableReader } from '../store/table-reader.js';

const FETCH = { least: 64, most: 8_192, bytes: 16 * 1024 * 1024 };

/** A partition's committed rows, of which the recently used stay in memory. */
export class RowCache {
  /** For how many events to fetch rows at a time: as many as the rows' size allows. */
  eventsPerFetch = FETCH.least;
  private readonly states: LRUCache<string, RowState>;

  constructor(
    private readonly rows: TableReader<StoredRow>,
    bytes: number,
  ) {
    this.states = new LRUCache({ maxSize: bytes, sizeCalculation: memoryOf });
  }

  /** The state of each id: the uncommitted one if there is any, and otherwise the cache's or the store's. */
  async fetch(
    ids: readonly string[],
    uncommitted: (id: string) => RowState | undefined,
  ): Promise<Map<string, RowState>> {
    const states = new Map<string, RowState>();
    const missing: string[] = [];
    for (const id of ids) {
      if (states.has(id)) continue;
      const known = uncommitted(id) ?? this.states.get(id);
      states.set(id, known ?? ABSENT);
      if (!known) missing.push(id);
    }
    const stored = await this.rows.getMany(missing.map(encodeText));
    let bytes = 1;
    missing.forEach((id, at) => {
      if (!stored[at]) return;
      const state = toRowState(stored[at]);
      states.set(id, state);
      this.states.set(id, state);
      bytes += state.bytes;
    });
    const fitting = Math.floor((this.eventsPerFetch * FETCH.bytes) / bytes);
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
