import { encodeText } from '../keys/key-codec.js';
import type { Join } from '../projections/joins/join.js';
import { rowOf, type StoredRow } from '../projections/row-state.js';
import type { TableReader } from '../store/table-reader.js';
import { sourceKeyStart, type GenerationTables } from '../tables/generation-tables.js';
import type { Fields } from '../values/plain-data.js';

type MaybeRow = Fields | null;

/** Joins rows of any time with the other projections' rows as they are stored now. */
export class StoredJoins {
  constructor(
    private readonly joins: readonly Join[],
    private readonly tables: GenerationTables,
  ) {}

  /** Gives a function that joins any of these rows. */
  async readFor(rows: readonly MaybeRow[]): Promise<(row: MaybeRow) => MaybeRow> {
    const read = await Promise.all(
      this.joins.map(async (join) => ({ join, copies: await this.copiesFor(join, rows) })),
    );
    return (row) =>
      row && read.reduce((part, { join, copies }) => join.addTo(part, (id) => copies.get(id) ?? null), row);
  }

  private async copiesFor(join: Join, rows: readonly MaybeRow[]): Promise<Map<string, MaybeRow>> {
    const ids = [...new Set(rows.flatMap((row) => (row ? join.idsIn(row) : [])))];
    const source = this.tables.sources.get(join.name) as TableReader<StoredRow>;
    // Every partition has all of the other projection's rows, so the first will do.
    const keys = ids.map((id) => sourceKeyStart(0) + encodeText(id));
    return new Map(
      await source.mapEach(keys, (stored, at) => [ids[at] as string, join.copyOf(rowOf(stored))] as const),
    );
  }
}
