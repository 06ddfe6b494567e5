import { beyond } from '../keys/key-range.js';
import { limits } from '../limits.js';
import type { KeyRange } from '../store/store.js';
import type { StoredIndex } from '../tables/generation-tables.js';
import { toCursor } from './cursor.js';
import type { Resolver } from './entry-resolvers.js';
import type { Page } from './query-types.js';

/** Rows may be large, so a long page reads them a few at a time and weighs what it has. */
const ROWS_AT_ONCE = 256;

export interface PageRequest {
  readonly range: KeyRange;
  readonly limit: number;
  readonly reverse: boolean;
}

/** Reads on until one item past the limit, to know whether anything follows. */
export async function readPage<Result>(
  { reader }: StoredIndex,
  { range, limit, reverse }: PageRequest,
  resolver: Resolver<Result>,
  atOnce = ROWS_AT_ONCE,
): Promise<Page<Result>> {
  const items: Result[] = [];
  const mostRead = resolver.isFiltering ? limits.entriesPerFilteredPage : Infinity;
  let [lastKey, read] = ['', 0];
  for (let bytes = 0; bytes <= limits.pageBytes && read < mostRead;) {
    // A filter that has left out many entries will leave out more.
    const wanted = Math.max(limit + 1 - items.length, resolver.isFiltering ? 2 * (read - items.length) : 0);
    const scanned = await reader.scan(range, Math.min(wanted, atOnce, mostRead - read), reverse);
    const results = await resolver.resolve(scanned.items);
    for (const [at, { key }] of scanned.items.entries()) {
      const result = results[at];
      if (result !== undefined && items.length === limit) return { items, cursor: toCursor(lastKey) };
      if (result !== undefined) items.push(result);
      if (result !== undefined || resolver.isFiltering) lastKey = key;
    }
    const last = scanned.items.at(-1);
    if (!scanned.more || !last) return { items, cursor: null };
    [range, read] = [beyond(range, last.key, reverse), read + results.length];
    for (const result of results) if (result !== undefined) bytes += JSON.stringify(result).length;
  }
  return { items, cursor: toCursor(lastKey) };
}
