import type { Database } from './environment.js';

// A table's keys start with a base64 character, so those that start with `!` or `#` belong to no table.
export const FORMAT_KEY = Buffer.from('!format');
const recordKey = (table: string): Buffer => Buffer.from(`#${table}`);

/** Differs after every write to the table, which is how other processes notice one. Nothing, if there is no table. */
export function stampOf(database: Database, table: string): string | undefined {
  return database.get(recordKey(table));
}

export function touchTable(database: Database, table: string): void {
  database.putSync(recordKey(table), JSON.stringify({ stamp: database.getWriteTxnId() }));
}

export function unlistTable(database: Database, table: string): void {
  database.removeSync(recordKey(table));
}

export function tableNames(database: Database): string[] {
  return Array.from(database.getKeys({ start: recordKey(''), end: Buffer.from('$') }), (key) =>
    key.toString('utf8', 1),
  );
}
