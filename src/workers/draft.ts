import type { GenerationTables } from '../generations/generation-tables.js';
import type { NoteChanges } from '../generations/notes.js';
import { encodeText } from '../keys/key-codec.js';
import type { LogEvent } from '../log/event-log.js';
import { diffEntries, emptyDiff } from '../projections/diff.js';
import { isStored, toRowItem, type RowState } from '../projections/row-state.js';
import type { Writes } from '../store/store.js';
import { Causes } from '../tracing.js';

/** The net effect of some events. However often a row changes within them, it is written once. */
export class Draft {
  readonly rows = new Map<string, { readonly before: RowState; after: RowState }>();
  readonly notes: NoteChanges = new Map();
  readonly causes = new Causes();
  last: LogEvent | undefined;
  events = 0;
  /** At most what the writes come to. */
  documents = 0;
  bytes = 0;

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
}
