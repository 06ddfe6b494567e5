import { IndexTableError, messageOf } from '../errors.js';
import { EVERY_KEY } from '../keys/key-range.js';
import { limits } from '../limits.js';
import type { IndexLayout } from '../projections/indexes/index-definition.js';
import type { IndexTable } from '../projections/indexes/index-table.js';
import { RowPath, type Computed, type Picks } from '../projections/paths/row-path.js';
import { idOf, rowOf } from '../projections/row-state.js';
import { startOf } from '../queries/read-keys.js';
import type { GenerationTables } from '../tables/generation-tables.js';
import type { Fields } from '../values/plain-data.js';
import type { Strategy } from './advice.js';
import { KeyCensus } from './key-census.js';
import { byStrategy, STRATEGIES, variantsOf } from './strategies.js';

/** What one index would hold, given the rows. */
export class Contents {
  readonly census = new KeyCensus();
  readonly bytes = byStrategy(() => 0);
  /** The path to each array that the key or sort goes through, in any row. */
  readonly arrays = new Set<string>();
  private readonly variants: Record<Strategy, IndexTable>;
  private readonly paths: readonly RowPath[];

  constructor(
    readonly layout: IndexLayout,
    computed: Computed,
  ) {
    this.variants = variantsOf(layout, computed);
    this.paths = [...layout.key, ...layout.sort].map((path) => new RowPath(path, computed));
  }

  add(id: string, row: Fields): void {
    checkFit(this.variants.keys, id, row);
    for (const path of this.paths) if (path.onlyValueIn(row) === undefined) this.noteArrays(path, row);
    const entries = this.variants.keys.itemsOf(id, row);
    let bytes = 0;
    for (const { key, value } of entries) {
      this.census.add(startOf(key, this.layout.key.length), value.key);
      bytes += Buffer.byteLength(key) + sizeOf(value);
    }
    for (const strategy of STRATEGIES) {
      const copied = strategy === 'keys' ? undefined : this.variants[strategy].itemsOf(id, row)[0]?.value.row;
      this.bytes[strategy] += bytes + (copied ? entries.length * sizeOf({ row: copied }) : 0);
    }
  }

  private noteArrays(path: RowPath, row: Fields): void {
    const picks: Picks = new Map();
    path.forEachIn(row, picks, () => picks.forEach((_, array) => this.arrays.add(array)));
  }
}

/** One pass over the fact table, for all the indexes. */
export async function measureRows(
  tables: GenerationTables,
  contents: readonly Contents[],
  signal: AbortSignal,
): Promise<{ rows: number; bytes: number }> {
  const table = { rows: 0, bytes: 0 };
  for await (const items of tables.rows.inChunks(EVERY_KEY)) {
    signal.throwIfAborted();
    for (const item of items) {
      const row = rowOf(item.value);
      if (!row) continue;
      table.rows++;
      table.bytes += Buffer.byteLength(item.key) + sizeOf(item.value);
      for (const each of contents) each.add(idOf(item), row);
    }
  }
  return table;
}

/** An index that is only being tried out may not fit the stored rows. */
export function checkFit(index: IndexTable, id: string, row: Fields): void {
  try {
    const count = index.countEntries(row);
    if (count > limits.entriesPerRow)
      throw new Error(`it has ${count} entries, and the limit is ${limits.entriesPerRow}`);
  } catch (cause) {
    throw new IndexTableError('invalid-input', `Row ${JSON.stringify(id)} cannot be indexed so: ${messageOf(cause)}`);
  }
}

function sizeOf(value: object): number {
  return Buffer.byteLength(JSON.stringify(value));
}
