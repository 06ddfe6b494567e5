import pLimit from 'p-limit';
import { allFinished } from '../async/all-finished.js';
import { byKey } from '../keys/key-range.js';
import { EntryTable } from '../projections/entry-table.js';
import { chunks } from '../store/chunks.js';
import type { Store } from '../store/store.js';
import type { StoredDerived } from '../tables/generation-tables.js';
import { Drafts } from '../tables/row-batch.js';
import type { Fields } from '../values/plain-data.js';

/** Rows are written in sorted runs, weighed by the items that derive from them, which are all in memory at once. */
export const RUN = { items: 20_000, weight: 100_000 };

const MOST_SHARED_ITEMS = 200_000;
const UPDATES = { items: 10_000, weight: Infinity };

/** Fills empty derived tables from rows, each of which it must be given once. */
export class DerivedLoader {
  private readonly ofOneRow: readonly StoredDerived[];
  /** Tables whose items gather from many rows. They stay in memory while they fit, and are then added to the store's. */
  private readonly ofManyRows: readonly StoredDerived[];
  private readonly inTurn = pLimit(1);
  private gathered: Drafts;
  private hasWrittenGathered = false;

  constructor(
    private readonly store: Store,
    tables: readonly StoredDerived[],
  ) {
    this.ofOneRow = tables.filter(({ derived }) => derived instanceof EntryTable);
    this.ofManyRows = tables.filter((table) => !this.ofOneRow.includes(table));
    this.gathered = new Drafts(this.ofManyRows);
  }

  async add(rows: Iterable<{ readonly id: string; readonly row: Fields | null }>): Promise<void> {
    const drafts = new Drafts(this.ofOneRow);
    for (const { id, row } of rows) {
      drafts.change(id, null, row);
      this.gathered.change(id, null, row);
    }
    await allFinished([this.write(drafts, true), ...(this.gathered.size > MOST_SHARED_ITEMS ? [this.finish()] : [])]);
  }

  finish(): Promise<void> {
    const [drafts, areEmpty] = [this.gathered, !this.hasWrittenGathered];
    [this.gathered, this.hasWrittenGathered] = [new Drafts(this.ofManyRows), true];
    return this.inTurn(() => this.write(drafts, areEmpty));
  }

  private async write(drafts: Drafts, areEmpty: boolean): Promise<void> {
    const writes = (await drafts.toWrites(areEmpty)).map(async ({ table, inserts, updates }) => {
      await this.store.load(table, inserts.sort(byKey));
      for (const { outputs } of chunks(updates, UPDATES, (item) => [item, 0])) {
        await this.store.commit({ writes: [{ table, updates: outputs }] });
      }
    });
    await allFinished(writes);
  }
}
