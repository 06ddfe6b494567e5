import { ABORT } from 'lmdb';
import type { Batch, Guard } from '../store.js';
import { readRecord, removeRecord, writeRecord } from './catalogue.js';
import type { Database } from './environment.js';
import { KeySpace } from './key-space.js';
import { getValue } from './reads.js';
import { toText } from './value-text.js';

// Everything here runs inside a write transaction.

const DROP_SLICE = 5_000;

export function applyBatch(database: Database, { guards = [], writes = [] }: Batch): 'committed' | typeof ABORT {
  for (const guard of guards) {
    if (!holds(database, guard)) return ABORT;
    edit(database, guard.table.name, (table) => table.put(guard.key, toText(guard.value)));
  }
  for (const { table, inserts = [], updates = [], deletes = [] } of writes) {
    if (inserts.length + updates.length === 0 && !readRecord(database, table.name)) continue;
    edit(database, table.name, (editor) => {
      for (const { key, value } of inserts) editor.put(key, toText(value));
      for (const { key, value } of updates) editor.put(key, toText(value));
      for (const key of deletes) editor.remove(key);
    });
  }
  return 'committed';
}

export function addMissing(database: Database, table: string, items: readonly { key: string; text: string }[]): void {
  edit(database, table, (editor) => {
    for (const { key, text } of items) editor.add(key, text);
  });
}

/** The table stays listed until its last slice goes, so an interrupted drop can be found and finished. */
export function dropSlice(database: Database, table: string): 'dropped' | 'more' {
  const space = new KeySpace(table);
  const keys = Array.from(database.getKeys({ ...space.all(), limit: DROP_SLICE }), (key) => space.decode(key));
  edit(database, table, (editor) => keys.forEach((key) => editor.remove(key)));
  if (keys.length === DROP_SLICE) return 'more';
  removeRecord(database, table);
  return 'dropped';
}

function holds(database: Database, { table, key, expected }: Guard): boolean {
  const stored = getValue(database, new KeySpace(table.name), key);
  return expected === 'absent' ? stored === undefined : stored?.version === expected;
}

function edit(database: Database, table: string, change: (editor: TableEditor) => void): void {
  const editor = new TableEditor(database, new KeySpace(table));
  change(editor);
  writeRecord(database, table, editor.growth);
}

/** Writes to one table, and counts how that changes its size. */
class TableEditor {
  readonly growth = { items: 0, bytes: 0 };

  constructor(
    private readonly database: Database,
    private readonly space: KeySpace,
  ) {}

  put(key: string, text: string): void {
    const stored = this.space.encode(key);
    this.#discount(stored);
    this.#write(stored, text);
  }

  add(key: string, text: string): void {
    const stored = this.space.encode(key);
    if (!this.database.doesExist(stored)) this.#write(stored, text);
  }

  remove(key: string): void {
    const stored = this.space.encode(key);
    this.#discount(stored);
    this.database.removeSync(stored);
  }

  #write(stored: Buffer, text: string): void {
    this.database.putSync(stored, text);
    this.growth.items++;
    this.growth.bytes += stored.length + Buffer.byteLength(text);
  }

  #discount(stored: Buffer): void {
    const old = this.database.getBinaryFast(stored);
    if (old === undefined) return;
    this.growth.items--;
    this.growth.bytes -= stored.length + old.length;
  }
}
