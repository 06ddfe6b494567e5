import type { GenerationTables } from '../generations/generation-tables.js';
import type { NoteChanges } from '../generations/notes.js';
import { encodeText } from '../keys/key-codec.js';
import type { LogEvent } from '../log/event-log.js';
import { diffEntries, emptyDiff } from '../projections/diff.js';
import type { Fold } from '../projections/fold.js';
import { isStored, toRowItem, type RowState } from '../projections/row-state.js';
import type { Writes } from '../store/store.js';
import { Causes } from '../tracing.js';

const FULL = { documents: 100_000, bytes: 32 * 1024 * 1024 };

/** The net effect of some events. However often a row changes within them, it is written once. */
export class Draft {
  readonly rows = new Map<string, { readonly before: RowState; after: RowState }>();
  readonly notes: NoteChanges = new Map();
  readonly causes = new Causes();
  last: LogEvent | undefined;
  events = 0;
  /** At most what the writes come to, and the old rows that are kept to work them out. */
  bytes = 0;
  private documents = 0;

  constructor(private readonly fold: Fold) {}

  /** 1 when it has all that one transaction should take. */
  fullness(mostEvents: number): number {
    return Math.max(this.events / mostEvents, this.documents / FULL.documents, this.bytes / FULL.bytes);
  }

  change(id: string, before: RowState, after: RowState): void {
    const change = this.rows.get(id);
    if (change) this.weigh(change.after, -1);
    else if (before.row) {
      this.documents += this.fold.weigh(before.row, 0).entries;
      this.bytes += before.bytes;
    }
    this.weigh(after, 1);
    if (change) change.after = after;
    else this.rows.set(id, { before, after });
  }

  toWrites(tables: GenerationTables): Writes[] {
    const rows = emptyDiff();
    const indexes = tables.indexes.map(({ layout, entries }) => ({
      layout,
      diff: { table: entries.table, ...emptyDiff() },
    }));
    for (const [id, { before, after }] of this.rows) {
      if (isStored(after)) (isStored(before) ? rows.updates : rows.inserts).push(toRowItem(id, after));
      else if (isStored(before)) rows.deletes.push(encodeText(id));
      for (const { layout, diff } of indexes) diffEntries(diff, layout, id, before.row, after.row);
    }
    const notes = emptyDiff();
    for (const [key, value] of this.notes) {
      if (value) notes.updates.push({ key, value });
      else notes.deletes.push(key);
    }
    return [
      { table: tables.rows.table, ...rows },
      ...indexes.map(({ diff }) => diff),
      { table: tables.notes.table, ...notes },
    ].filter(({ inserts, updates, deletes }) => inserts.length + updates.length + deletes.length > 0);
  }

  private weigh({ row, bytes }: RowState, sign: 1 | -1): void {
    const weight = row && this.fold.weigh(row, bytes);
    this.documents += sign * (1 + (weight?.entries ?? 0));
    this.bytes += sign * (bytes + (weight?.copiedBytes ?? 0));
  }
}
