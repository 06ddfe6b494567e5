import type { Commit } from '../store.js';
import type { Database } from './environment.js';
import { KeySpace } from './key-space.js';
import { getValue } from './reads.js';
import { stampOf, touchTable, unlistTable } from './table-list.js';
import { toText } from '../../values/value-text.js';

// Everything here runs inside a write transaction.

const DROP_SLICE = 5_000;

/** After a conflict, the transaction must be rolled back. */
export function applyCommit(database: Database, { guards = [], writes = [] }: Commit): 'committed' | 'conflict' {
  for (const { table, key, expected, after, value } of guards) {
    const space = new KeySpace(table.name);
    const stored = getValue(database, space, key);
    if (expected === 'absent' ? stored !== undefined : stored?.version !== expected) return 'conflict';
    if (after && getValue(database, space, after.key)?.token !== after.token) return 'conflict';
    database.putSync(space.encode(key), toText(value));
    touchTable(database, table.name);
  }
  for (const { table, inserts = [], updates = [], deletes = [] } of writes) {
    if (inserts.length + updates.length === 0 && stampOf(database, table.name) === undefined) continue;
    const space = new KeySpace(table.name);
    for (const { key, value } of [...inserts, ...updates]) database.putSync(space.encode(key), toText(value));
    for (const key of deletes) database.removeSync(space.encode(key));
    touchTable(database, table.name);
  }
  return 'committed';
}

export function addMissing(database: Database, table: string, items: readonly { key: string; text: string }[]): void {
  const space = new KeySpace(table);
  for (const { key, text } of items) {
    const stored = space.encode(key);
    if (!database.doesExist(stored)) database.putSync(stored, text);
  }
  touchTable(database, table);
}

/** The table stays listed until its last slice goes, so an interrupted drop can be found and finished. */
export function dropSlice(database: Database, table: string): 'dropped' | 'more' {
  const space = new KeySpace(table);
  const keys = Array.from(database.getKeys({ ...space.all(), limit: DROP_SLICE }), (key) => space.decode(key));
  for (const key of keys) database.removeSync(space.encode(key));
  if (keys.length === DROP_SLICE) return 'more';
  unlistTable(database, table);
  return 'dropped';
}
