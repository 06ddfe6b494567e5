import { ALL_TOPICS, topicOf, type Topics } from '../consumers/topics.js';
import { encodeText } from '../keys/key-codec.js';
import { emptyDiff, weightOfChange, type DerivedTable, type Diff, type Weight } from '../projections/derived-table.js';
import { isStored, toRowItem, type RowState } from '../projections/row-state.js';
import type { Store, Table, Writes } from '../store/store.js';
import type { Fields } from '../values/plain-data.js';
import type { StoredDerived } from './generation-tables.js';
import { toJournalItem } from './journal.js';

/** A larger batch has more topics than a checkpoint keeps. */
const MOST_ITEMS_WITH_TOPICS = 4_000;

/** Changes to a generation's parked events, samples and pending work, by key. `null` deletes one. */
export type SideChanges = Map<string, Fields | null>;

/** Gathers changes of rows, and gives the writes that they call for in some derived tables. */
export class Drafts {
  private readonly drafts;

  constructor(tables: readonly StoredDerived[]) {
    this.drafts = tables.map(({ derived, reader }) => ({ reader, draft: derived.draft() }));
  }

  get size(): number {
    return this.drafts.reduce((sum, { draft }) => sum + draft.size, 0);
  }

  change(id: string, before: Fields | null, after: Fields | null): void {
    for (const { draft } of this.drafts) draft.change(id, before, after);
  }

  /** With `areEmpty`, the tables are known to hold nothing yet, and are not read. */
  toWrites(areEmpty = false): Promise<(Writes & Diff)[]> {
    const writes = this.drafts.map(async ({ reader, draft }) => {
      const diff = await draft.toDiff((keys) =>
        areEmpty ? Promise.resolve([]) : reader.mapEach(keys, (value) => value),
      );
      return { table: reader.table, ...diff };
    });
    return Promise.all(writes);
  }
}

/** The net effect of a batch on a table of rows. However often a row changes within it, it is written once. */
export class RowBatch {
  readonly rows = new Map<string, { readonly before: RowState; after: RowState } & Weight>();
  readonly side: SideChanges = new Map();
  /** At most what the writes come to, and the old rows that are kept to work them out. */
  readonly weight: Weight = { items: 0, bytes: 0 };

  constructor(private readonly weighed: readonly DerivedTable[]) {}

  change(id: string, before: RowState, after: RowState): void {
    let change = this.rows.get(id);
    if (!change) this.rows.set(id, (change = { before, after, items: 0, bytes: 0 }));
    const derived = weightOfChange(this.weighed, change.before.row, after.row, after.bytes);
    const items = 1 + derived.items;
    const bytes = change.before.bytes + after.bytes + derived.bytes;
    this.weight.items += items - change.items;
    this.weight.bytes += bytes - change.bytes;
    change.after = after;
    change.items = items;
    change.bytes = bytes;
  }

  rowWrites(table: Table, keyStart: string): Writes {
    const diff = emptyDiff();
    for (const [id, { before, after }] of this.rows) {
      if (isStored(after)) (isStored(before) ? diff.updates : diff.inserts).push(toRowItem(id, after, keyStart));
      else if (isStored(before)) diff.deletes.push(keyStart + encodeText(id));
    }
    return { table, ...diff };
  }

  derivedWrites(tables: readonly StoredDerived[]): Promise<Writes[]> {
    const drafts = new Drafts(tables);
    for (const [id, { before, after }] of this.rows) drafts.change(id, before.row, after.row);
    return drafts.toWrites();
  }

  journalWrites(table: Table, version: number): Writes {
    const changed = [...this.rows].filter(([, { before, after }]) => before.row !== after.row);
    const inserts = changed.map(([id, { before, after }]) =>
      toJournalItem({ id, version, before: before.row, after: after.row }),
    );
    return { table, inserts };
  }

  topics(tables: readonly StoredDerived[]): Topics {
    if (this.weight.items > MOST_ITEMS_WITH_TOPICS) return ALL_TOPICS;
    const names = new Set<string>();
    for (const { before, after } of this.rows.values()) {
      for (const { derived } of tables) derived.nameChanges(names, before.row, after.row);
    }
    return new Set([...names].map(topicOf));
  }
}

export function sideWrites(table: Table, changes: Iterable<readonly [string, Fields | null]>): Writes & Diff {
  const diff = emptyDiff();
  for (const [key, value] of changes) {
    if (value) diff.updates.push({ key, value });
    else diff.deletes.push(key);
  }
  return { table, ...diff };
}

/** For a build, which has nothing to delete. */
export function loadSide(store: Store, table: Table, changes: SideChanges): Promise<void> {
  return store.load(table, sideWrites(table, changes).updates);
}

export function isEmpty({ inserts = [], updates = [], deletes = [] }: Writes): boolean {
  return inserts.length + updates.length + deletes.length === 0;
}
