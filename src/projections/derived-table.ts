import type { Item, Table } from '../store/store.js';
import type { Fields } from '../values/plain-data.js';

export interface Diff {
  readonly inserts: Item[];
  readonly updates: Item[];
  readonly deletes: string[];
}

/** At most what a row's items come to. */
export interface Weight {
  items: number;
  /** Of what they copy from the row. */
  bytes: number;
}

/** A table that follows from a projection's rows. Live work, inline mode, rebuild and verify know it by this alone. */
export interface DerivedTable {
  readonly kind: 'index';
  readonly name: string;
  readonly spread: Table['spread'];
  /** Adds a row's share to the weight, without making its items. Throws for a row that it cannot take. */
  weigh(weight: Weight, row: Fields, rowBytes: number): void;
  itemsOf(id: string, row: Fields | null): Item[];
  /** Adds the writes that take it from one version of a row to another. */
  diff(diff: Diff, id: string, before: Fields | null, after: Fields | null): void;
  /** Adds the name of each part of it that may read differently once a row has changed. */
  nameChanges(names: Set<string>, before: Fields | null, after: Fields | null): void;
  /** The row that a stored item says it comes from. */
  rowIdOf(value: Fields): string;
}

export function emptyDiff(): Diff {
  return { inserts: [], updates: [], deletes: [] };
}

export function weightOf(tables: readonly DerivedTable[], row: Fields | null, rowBytes: number): Weight {
  const weight = { items: 0, bytes: 0 };
  if (row) for (const table of tables) table.weigh(weight, row, rowBytes);
  return weight;
}
