import type { Database } from './environment.js';

export interface TableRecord {
  items: number;
  bytes: number;
  /** Differs after every write, which is how other processes notice one. */
  stamp: number;
}

// A table's keys start with a base64 character, so those that start with `!` or `#` belong to no table.
export const FORMAT_KEY = Buffer.from('!format');
const recordKey = (table: string): Buffer => Buffer.from(`#${table}`);

export function readRecord(database: Database, table: string): TableRecord | undefined {
  const text = database.get(recordKey(table));
  return text === undefined ? undefined : (JSON.parse(text) as TableRecord);
}

export function writeRecord(database: Database, table: string, growth: { items: number; bytes: number }): void {
  const { items = 0, bytes = 0 } = readRecord(database, table) ?? {};
  const record = { items: items + growth.items, bytes: bytes + growth.bytes, stamp: database.getWriteTxnId() };
  database.putSync(recordKey(table), JSON.stringify(record));
}

export function removeRecord(database: Database, table: string): void {
  database.removeSync(recordKey(table));
}

export function tableNames(database: Database): string[] {
  return Array.from(database.getKeys({ start: recordKey(''), end: Buffer.from('$') }), (key) =>
    key.toString('utf8', 1),
  );
}
