import type { Fields } from '../../src/values/plain-data.js';
import type { Commit, Guard, Item, Store, Table } from '../../src/store/store.js';

export const rows: Table = { name: 'indextable.rows', spread: 'hash' };
export const entries: Table = { name: 'indextable.entries', spread: 'range', reversed: 'often' };
export const checkpoints: Table = { name: 'indextable.checkpoints', spread: 'none' };
export const tables = [rows, entries, checkpoints];

export const everything = { from: '', to: '\u{10ffff}\u{10ffff}' };

/** Moves a counter from one version to the next. */
export function bump(expected: number | 'absent', key = 'counter'): Guard {
  return { table: checkpoints, key, expected, value: { version: expected === 'absent' ? 1 : expected + 1 } };
}

/** A guard and a write: the smallest batch that needs a transaction. */
export function guardedWrite(expected: number | 'absent', value: Fields = {}): Commit {
  return { guards: [bump(expected)], writes: [{ table: rows, updates: [{ key: 'row', value }] }] };
}

export function numbered(count: number, prefix = '', value: Fields = {}): Item[] {
  return Array.from({ length: count }, (_, n) => ({
    key: prefix + String(n).padStart(7, '0'),
    value: { n, ...value },
  }));
}

export function prefixed(prefix: string): { from: string; to: string } {
  return { from: `${prefix}/`, to: `${prefix}0` };
}

export async function getOne(store: Store, table: Table, key: string): Promise<Fields | undefined> {
  return (await store.get(table, [key]))[0];
}
