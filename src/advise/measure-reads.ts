import { EVERY_KEY, startingWith } from '../keys/key-range.js';
import type { IndexLayout } from '../projections/indexes/index-definition.js';
import { toRows } from '../queries/entry-resolvers.js';
import { readPage } from '../queries/read-page.js';
import type { GenerationTables, StoredIndex } from '../tables/generation-tables.js';
import { isSameData } from '../values/plain-data.js';
import type { IndexMeasures } from './advice.js';
import type { CountedKey } from './key-census.js';

/** Longer reads are timed this far, and scaled up. */
const ROWS_TIMED = { scan: 100_000, lookup: 1_000 };
const LOOKUPS_TIMED = 5;

export async function timeScan(tables: GenerationTables, rows: number, signal: AbortSignal): Promise<number> {
  const startedAt = performance.now();
  let read = 0;
  for await (const items of tables.rows.inChunks(EVERY_KEY)) {
    signal.throwIfAborted();
    if ((read += items.length) >= ROWS_TIMED.scan) break;
  }
  return (performance.now() - startedAt) * Math.max(rows / Math.max(read, 1), 1);
}

/** The median of a few runs. For an index that is not built, it times a scan and a fetch on the fact table. */
export async function timeLookup(
  tables: GenerationTables,
  layout: IndexLayout,
  { start, count }: CountedKey,
): Promise<IndexMeasures['lookup']> {
  const index = tables.derived.find(({ record }) => isSameData(record.layout, layout)) as StoredIndex | undefined;
  const limit = Math.min(count, ROWS_TIMED.lookup);
  const lookUp = async (): Promise<unknown> =>
    index
      ? readPage(index, { range: startingWith(start), limit, reverse: false }, toRows(tables, index))
      : tables.rows.getMany((await tables.rows.scan(EVERY_KEY, limit)).items.map(({ key }) => key));
  const times: number[] = [];
  while (times.length < LOOKUPS_TIMED) {
    const startedAt = performance.now();
    await lookUp();
    times.push(performance.now() - startedAt);
  }
  const median = times.sort((one, other) => one - other)[LOOKUPS_TIMED >> 1] ?? 0;
  return { rows: count, ms: (median * count) / limit, estimated: !index || count > limit };
}
