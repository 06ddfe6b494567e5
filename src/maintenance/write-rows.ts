import pMap from 'p-map';
import { allFinished } from '../async/all-finished.js';
import type { GenerationTables } from '../generations/generation-tables.js';
import { byKey } from '../keys/key-range.js';
import { countEntries, entriesOf } from '../projections/entries.js';
import type { IndexLayout } from '../projections/index-definition.js';
import { toRowItem, type RowState } from '../projections/row-state.js';
import { chunks } from '../store/chunks.js';
import type { Item, Store } from '../store/store.js';

/** A run is weighed by its entries, which are all in memory at once. */
const RUN = { items: 20_000, bytes: 100_000 };

export interface FinalRow extends RowState {
  readonly id: string;
}

/** Fills a new generation's tables in sorted runs, so that one is stored while the next is made. */
export async function writeRows(
  store: Store,
  { rows: facts, indexes }: GenerationTables,
  rows: Iterable<FinalRow>,
  signal: AbortSignal,
): Promise<void> {
  const weigh = ({ row }: FinalRow): number =>
    row ? indexes.reduce((sum, { layout }) => sum + countEntries(layout, row), 0) : 0;
  const write = async ({ outputs: run }: { outputs: FinalRow[] }): Promise<void> => {
    // Without throwing: a write that was still on its way could bring a swept table back.
    if (signal.aborted) return;
    await allFinished([
      store.load(facts.table, rowItems(run)),
      ...indexes.map(({ layout, entries }) => store.load(entries.table, entryItems(layout, run))),
    ]);
  };
  await pMap(
    chunks(rows, RUN, (row) => [row, weigh(row)]),
    write,
    { concurrency: 2 },
  );
}

function* rowItems(run: readonly FinalRow[]): Generator<Item> {
  for (const state of run.toSorted((one, other) => (one.id < other.id ? -1 : 1))) yield toRowItem(state.id, state);
}

function entryItems(layout: IndexLayout, run: readonly FinalRow[]): Item[] {
  const items: Item[] = [];
  for (const { id, row } of run) for (const entry of entriesOf(layout, id, row)) items.push(entry);
  return items.sort(byKey);
}
