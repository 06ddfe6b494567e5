import { allFinished } from '../async/all-finished.js';
import type { GenerationTables, IndexTable } from '../generations/generation-tables.js';
import { entriesOf } from '../projections/entries.js';
import { toRowItem, type RowState } from '../projections/row-state.js';
import type { Item, Store } from '../store/store.js';

/** Entries are sorted in runs of this many, which bounds the memory that rows with many entries take. */
const RUN = 250_000;

/** Inserts final rows and their entries, in about key order, which stores take fastest. */
export async function loadRows(
  store: Store,
  tables: GenerationTables,
  rows: ReadonlyMap<string, RowState>,
  signal: AbortSignal,
): Promise<void> {
  await allFinished([
    store.load(tables.rows.table, rowItems(rows, signal)),
    (async () => {
      for (const index of tables.indexes) await store.load(index.entries.table, entryItems(index, rows, signal));
    })(),
  ]);
  signal.throwIfAborted();
}

function* rowItems(rows: ReadonlyMap<string, RowState>, signal: AbortSignal): Generator<Item> {
  for (const id of [...rows.keys()].sort()) {
    if (signal.aborted) return;
    yield toRowItem(id, rows.get(id) as RowState);
  }
}

function* entryItems(
  { layout }: IndexTable,
  rows: ReadonlyMap<string, RowState>,
  signal: AbortSignal,
): Generator<Item> {
  let run: Item[] = [];
  for (const [id, { row }] of rows) {
    for (const entry of entriesOf(layout, id, row)) run.push(entry);
    if (run.length < RUN) continue;
    if (signal.aborted) return;
    yield* run.sort(byKey);
    run = [];
  }
  yield* run.sort(byKey);
}

function byKey(one: Item, other: Item): number {
  return one.key < other.key ? -1 : 1;
}
