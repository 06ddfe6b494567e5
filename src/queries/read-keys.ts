import { AFTER_ALL, keepBytes, KEPT_KEY_BYTES } from '../keys/key-codec.js';
import { startingWith } from '../keys/key-range.js';
import type { Entry } from '../projections/indexes/index-table.js';
import type { KeyRange } from '../store/store.js';
import type { StoredIndex } from '../tables/generation-tables.js';
import { toCursor } from './cursor.js';
import type { KeyCount, Page } from './query-types.js';
import type { PageRequest } from './read-page.js';

/** Few enough that skipping a common key wastes little, and enough that rare keys share a round trip. */
const ENTRIES_PER_READ = { least: 200, most: 2_000 };

interface Group {
  readonly start: string;
  readonly key: Entry['key'];
  count: number;
}

/** Counts the keys whose entries it reads whole, and has the store count and skip any that runs past a read. */
export async function readKeys(
  index: StoredIndex,
  { range, limit, reverse }: PageRequest,
): Promise<Page<KeyCount<Entry['key']>>> {
  const groups: Group[] = [];
  for (let more = true; more && groups.length <= limit;) {
    const wanted = Math.min(Math.max(3 * (limit + 1 - groups.length), ENTRIES_PER_READ.least), ENTRIES_PER_READ.most);
    const scanned = await index.reader.scan(range, wanted, reverse);
    for (const { key, value } of scanned.items) {
      const group = groups.at(-1);
      if (group && key.startsWith(group.start)) group.count++;
      else groups.push({ start: startOf(key, index.derived.layout.key.length), key: value.key, count: 1 });
    }
    const last = groups.at(-1);
    more = scanned.more;
    if (!more || !last || groups.length > limit) break;
    last.count = await index.reader.count(startingWith(last.start));
    range = past(range, last.start, reverse);
  }
  const page = groups.slice(0, limit);
  const last = groups.length > limit ? page.at(-1) : undefined;
  return {
    items: page.filter(({ count }) => count > 0).map(({ key, count }) => ({ key, count })),
    cursor: last ? toCursor(reverse ? last.start : last.start + AFTER_ALL) : null,
  };
}

/** A stored key's first parts, each of which ends in a space. */
export function startOf(key: string, parts: number): string {
  return keepBytes(`${key.split(' ', parts).join(' ')} `, KEPT_KEY_BYTES);
}

function past(range: KeyRange, start: string, reverse: boolean): KeyRange {
  return reverse ? { from: range.from, to: start } : { from: startingWith(start).to, to: range.to };
}
