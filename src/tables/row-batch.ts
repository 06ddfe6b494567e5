import { ALL_TOPICS, topicOf, type Topics } from '../consumers/topics.js';
import { encodeText } from '../keys/key-codec.js';
import { emptyDiff, weightOf, type DerivedTable, type Weight } from '../projections/derived-table.js';
import { isStored, toRowItem, type RowState } from '../projections/row-state.js';
import type { Writes } from '../store/store.js';
import type { SideChanges } from './generation-fold.js';
import type { GenerationTables } from './generation-tables.js';

/** A larger batch has more topics than a checkpoint keeps. */
const MOST_ITEMS_WITH_TOPICS = 4_000;

/** The net effect of a batch on a generation. However often a row changes within it, it is written once. */
export class RowBatch {
  readonly rows = new Map<string, { readonly before: RowState; after: RowState }>();
  readonly side: SideChanges = new Map();
  /** At most what the writes come to, and the old rows that are kept to work them out. */
  readonly weight: Weight = { items: 0, bytes: 0 };

  constructor(private readonly derived: readonly DerivedTable[]) {}

  change(id: string, before: RowState, after: RowState): void {
    const change = this.rows.get(id);
    if (change) this.weigh(change.after, -1);
    else if (before.row) {
      this.weight.items += weightOf(this.derived, before.row, 0).items;
      this.weight.bytes += before.bytes;
    }
    this.weigh(after, 1);
    if (change) change.after = after;
    else this.rows.set(id, { before, after });
  }

  toWrites(tables: GenerationTables): Writes[] {
    const [rows, side] = [emptyDiff(), emptyDiff()];
    const diffs = tables.derived.map(({ derived, reader }) => ({
      derived,
      diff: { table: reader.table, ...emptyDiff() },
    }));
    for (const [id, { before, after }] of this.rows) {
      if (isStored(after)) (isStored(before) ? rows.updates : rows.inserts).push(toRowItem(id, after));
      else if (isStored(before)) rows.deletes.push(encodeText(id));
      for (const { derived, diff } of diffs) derived.diff(diff, id, before.row, after.row);
    }
    for (const [key, value] of this.side) {
      if (value) side.updates.push({ key, value });
      else side.deletes.push(key);
    }
    return [
      { table: tables.rows.table, ...rows },
      ...diffs.map(({ diff }) => diff),
      { table: tables.side, ...side },
    ].filter(({ inserts, updates, deletes }) => inserts.length + updates.length + deletes.length > 0);
  }

  topics(): Topics {
    if (this.weight.items > MOST_ITEMS_WITH_TOPICS) return ALL_TOPICS;
    const names = new Set<string>();
    for (const { before, after } of this.rows.values()) {
      for (const derived of this.derived) derived.nameChanges(names, before.row, after.row);
    }
    return new Set([...names].map(topicOf));
  }

  private weigh({ row, bytes }: RowState, sign: 1 | -1): void {
    const derived = weightOf(this.derived, row, bytes);
    this.weight.items += sign * (1 + derived.items);
    this.weight.bytes += sign * (bytes + derived.bytes);
  }
}
