import type { Fields } from '../../values/plain-data.js';
import type { Item, KeyRange, Scan, Scanned } from '../store.js';
import type { Database } from './environment.js';
import type { KeySpace } from './key-space.js';
import { fromText } from '../../values/value-text.js';

const READ_BYTES = 16 * 1024 * 1024;

export function getValue(database: Database, space: KeySpace, key: string): Fields | undefined {
  const text = database.get(space.encode(key));
  return text === undefined ? undefined : fromText(text);
}

export function getLeading(database: Database, space: KeySpace, keys: readonly string[]): (Fields | undefined)[] {
  const values: (Fields | undefined)[] = [];
  let bytes = 0;
  for (const key of keys) {
    const text = database.get(space.encode(key));
    values.push(text === undefined ? undefined : fromText(text));
    if ((bytes += text?.length ?? 0) >= READ_BYTES) break;
  }
  return values;
}

export function scanRange(database: Database, space: KeySpace, scan: Scan): Scanned {
  const items: Item[] = [];
  if (scan.limit < 1) return { items, more: false };
  let bytes = 0;
  for (const { key, value } of database.getRange(space.range(scan, scan.reverse))) {
    items.push({ key: space.decode(key), value: fromText(value) });
    bytes += value.length;
    if (items.length >= scan.limit || bytes >= READ_BYTES) return { items, more: true };
  }
  return { items, more: false };
}

export function countRange(database: Database, space: KeySpace, range: KeyRange): number {
  return database.getKeysCount(space.range(range));
}
