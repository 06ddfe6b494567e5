import { IndexTableError, messageOf } from '../errors.js';
import { limits } from '../limits.js';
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

/** Gives the stored values of some keys. */
export type ReadItems = (keys: readonly string[]) => Promise<readonly (Fields | undefined)[]>;

/** The changes to a derived table that some changes of rows call for. */
export interface Draft {
  /** How many items it touches. */
  readonly size: number;
  change(id: string, before: Fields | null, after: Fields | null): void;
  toDiff(read: ReadItems): Promise<Diff>;
}

/** A table that follows from a projection's rows. Live work, inline mode, builds and verify know it by this alone. */
export interface DerivedTable {
  readonly name: string;
  readonly traits: Omit<Table, 'name'>;
  /** Adds a row's share to the weight, without making its items. Throws for a row that it cannot take. */
  weigh(weight: Weight, row: Fields, rowBytes: number): void;
  /** Whether two versions of a row surely give it the same. */
  areSame(before: Fields, after: Fields): boolean;
  draft(): Draft;
  /** Adds the name of each part of it that may read differently once a row has changed. */
  nameChanges(names: Set<string>, before: Fields | null, after: Fields | null): void;
}

export function emptyDiff(): Diff {
  return { inserts: [], updates: [], deletes: [] };
}

export function weightOf(tables: readonly DerivedTable[], row: Fields | null, rowBytes: number): Weight {
  const weight = { items: 0, bytes: 0 };
  if (row) for (const table of tables) table.weigh(weight, row, rowBytes);
  return weight;
}

/** At most what it takes to bring the tables from one version of a row to another. */
export function weightOfChange(
  tables: readonly DerivedTable[],
  before: Fields | null,
  after: Fields | null,
  afterBytes: number,
): Weight {
  const weight = { items: 0, bytes: 0 };
  for (const table of tables) {
    if (before && after && table.areSame(before, after)) continue;
    if (before) table.weigh(weight, before, 0);
    if (after) table.weigh(weight, after, afterBytes);
  }
  return weight;
}

/** Throws for a row that is past a limit, or that one of the tables cannot take. */
export function checkRow(tables: readonly DerivedTable[], row: Fields, bytes: number): Weight {
  if (bytes > limits.rowBytes) throw tooLarge(`the row has about ${bytes} bytes`, limits.rowBytes);
  const weight = weightOf(tables, row, bytes);
  if (weight.items > limits.entriesPerRow) throw tooLarge(`the row has ${weight.items} entries`, limits.entriesPerRow);
  if (weight.bytes > limits.copiedBytesPerRow) {
    throw tooLarge(`the row's entries copy about ${weight.bytes} bytes`, limits.copiedBytesPerRow);
  }
  return weight;
}

/** For a row that fails with no single event to blame: once it is joined, or in a table that was added later. */
export function rowError(projection: string, id: string, cause: unknown): IndexTableError {
  const message = `Row ${JSON.stringify(id)} of projection "${projection}" cannot be kept: ${messageOf(cause)}`;
  return new IndexTableError('handler-failed', message, { cause, details: { projection, id } });
}

function tooLarge(problem: string, limit: number): IndexTableError {
  return new IndexTableError('too-large', `${problem}, and the limit is ${limit}`);
}
