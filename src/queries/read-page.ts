import { encodeText } from '../keys/key-codec.js';
import { beyond } from '../keys/key-range.js';
import { limits } from '../limits.js';
import { entriesOf, type Entry } from '../projections/entries.js';
import { rowOf } from '../projections/row-state.js';
import type { Item, KeyRange } from '../store/store.js';
import type { GenerationTables, StoredIndex } from '../tables/generation-tables.js';
import type { Fields } from '../values/plain-data.js';
import { toCursor } from './cursor.js';
import type { Found, Page } from './query-types.js';

/** Rows may be large, so a long page reads them a few at a time and weighs what it has. */
const ROWS_AT_ONCE = 256;

export interface PageRequest {
  readonly range: KeyRange;
  readonly limit: number;
  readonly reverse: boolean;
}

/** Turns entries into a page's items. One that gives nothing is left out. */
export type Resolver<Result> = (
  entries: readonly Item<Entry>[],
) => (Result | undefined)[] | Promise<(Result | undefined)[]>;

/** Reads one entry past the limit, to know whether anything follows. */
export async function readPage<Result>(
  { entries }: StoredIndex,
  { range, limit, reverse }: PageRequest,
  resolve: Resolver<Result>,
  atOnce = ROWS_AT_ONCE,
): Promise<Page<Result>> {
  const items: Result[] = [];
  let lastKey = '';
  for (let bytes = 0; bytes <= limits.pageBytes;) {
    const scanned = await entries.scan(range, Math.min(limit + 1 - items.length, atOnce), reverse);
    const results = await resolve(scanned.items);
    for (const [at, { key }] of scanned.items.entries()) {
      const result = results[at];
      if (result === undefined) continue;
      if (items.length === limit) return { items, cursor: toCursor(lastKey) };
      items.push(result);
      lastKey = key;
    }
    const last = scanned.items.at(-1);
    if (!scanned.more || !last) return { items, cursor: null };
    range = beyond(range, last.key, reverse);
    for (const result of results) if (result !== undefined) bytes += JSON.stringify(result).length;
  }
  return { items, cursor: toCursor(lastKey) };
}

export const toIds: Resolver<string> = (entries) => entries.map(({ value }) => value.id);

/** An entry is only a hint. After a second hop, a row that no longer gives it is dropped. */
export function toRows(tables: GenerationTables, { layout }: StoredIndex): Resolver<Found<Fields>> {
  if (layout.copy !== 'keys') return (entries) => entries.map(({ value: { id, row } }) => row && { id, row });
  return async (entries) => {
    const stored = await tables.rows.getMany(entries.map(({ value }) => encodeText(String(value.id))));
    return entries.map(({ key, value: { id } }, at) => {
      const row = rowOf(stored[at]);
      return row && entriesOf(layout, id, row).some((entry) => entry.key === key) ? { id, row } : undefined;
    });
  };
}
