import type { Observable } from 'rxjs';
import type { Fields } from '../values/plain-data.js';

/** The layout of everything stored. A store records it, and refuses to open data of a newer one. */
export const FORMAT_VERSION = 1;

/** The longest key, in UTF-8 bytes. Keys are well-formed text without U+0000, ordered by those bytes. */
export const MAX_KEY_BYTES = 1_800;

/** The longest table name. Names are ASCII letters, digits, `.`, `_` and `-`, and start with `TABLE_PREFIX`. */
export const MAX_TABLE_NAME = 160;
export const TABLE_PREFIX = 'indextable.';

export interface Table {
  readonly name: string;
  /** How a cluster spreads the table over its shards. `none` keeps it on one. */
  readonly spread: 'hash' | 'range' | 'none';
  /** Nothing rests on its items. A commit of one need not be durable, and a read may see one that is not. */
  readonly isVolatile?: true;
  /** Only a table with this may be scanned in reverse. It says how much a store should spend on making that quick. */
  readonly reversed?: 'often' | 'seldom';
  /** Where a commit shows in parts, this table's new items show before the other tables change, and its removals after. */
  readonly leads?: boolean;
}

export interface Item<Value = Fields> {
  readonly key: string;
  readonly value: Value;
}

export interface KeyRange {
  /** Inclusive. */
  readonly from: string;
  /** Exclusive. */
  readonly to: string;
}

export interface ScanRange extends KeyRange {
  /** The one field that the caller reads, whose name is a plain word. The store may leave out the others. */
  readonly field?: string;
}

export interface Scan extends ScanRange {
  readonly limit: number;
  readonly reverse?: boolean;
}

export interface Scanned<Value = Fields> {
  readonly items: Item<Value>[];
  /** The scan stopped at its limit or at the store's cap on bytes, so more may follow. Never true without items. */
  readonly more: boolean;
}

/** A write that happens only if the stored value's `version` field is as expected. */
export interface Guard {
  readonly table: Table;
  readonly key: string;
  readonly expected: number | 'absent';
  /**
   * For an insert: another item of the table, which must be there with this `token`. It is one that no writer changes
   * or removes, so the check need only hold against a restore.
   */
  readonly after?: { readonly key: string; readonly token: string };
  readonly value: Fields;
}

/** A key appears at most once. */
export interface Writes {
  readonly table: Table;
  /** Keys that are believed to be new, which is faster. One that exists after all is overwritten. */
  readonly inserts?: readonly Item[];
  /** Keys that are believed to exist. One that does not is created. */
  readonly updates?: readonly Item[];
  readonly deletes?: readonly string[];
}

export interface Commit {
  /** Applied first, in order. */
  readonly guards?: readonly Guard[];
  readonly writes?: readonly Writes[];
}

/**
 * Ordered tables, addressed by primary key alone.
 *
 * A read sees only durable data, and never anything older than an earlier read or write through the same `Store` saw.
 * On a cluster, what a read of a spread table saw binds only later reads of the same keys; a read of a table that is
 * not spread, and any write, binds all later reads.
 * A table that does not exist reads as empty. Every call has a deadline, and fails only with an `IndexTableError`:
 * `unavailable` unless its comment says otherwise.
 */
export interface Store {
  /** For the status: never holds a password. */
  readonly description: string;
  /** What one commit should stay within. A larger one may be refused, or hold others up. */
  readonly commitLimits: { readonly items: number; readonly bytes: number };
  /**
   * A store without transactions across tables promises less:
   *
   * - A commit's writes show in parts, and its guards' new values only after all of them. It still happens whole or not
   *   at all: one that was cut short is finished before another commit can pass one of its guards, and before this
   *   `Store` gives its caller the value of one. A commit's guards are all of one table.
   * - A commit without guards that throws `outcome-unknown` may be written in part.
   * - Writes to a dropped table are void until `createTables` names it again.
   * - `changes` tells of other processes' commits only where they add a last key to a table that is `reversed`.
   */
  readonly isAtomic: boolean;

  /** Does nothing for a table that exists, also when another process creates it at the same moment. */
  createTables(tables: readonly Table[]): Promise<void>;
  dropTable(name: string): Promise<void>;
  /** The name of every table that was created or holds data. */
  listTables(): Promise<string[]>;

  /** One answer per key, in order. Keys may repeat. */
  get(table: Table, keys: readonly string[]): Promise<(Fields | undefined)[]>;
  /** Like `get`, but only for as many of the first keys as come to about 16 MiB: at least one. */
  getLeading(table: Table, keys: readonly string[]): Promise<(Fields | undefined)[]>;
  /** One answer per scan, in order, in as few round trips as the store can manage. Scans may overlap. */
  scan(table: Table, scans: readonly Scan[]): Promise<Scanned[]>;
  count(table: Table, range: KeyRange): Promise<number>;

  /**
   * Applies the whole commit durably, or none of it.
   *
   * - `committed`: it is durable, and every later read sees it.
   * - `conflict`: a guard did not hold, and nothing was written. What beat it may not be readable just yet.
   * - throws `too-large`: nothing was written; a smaller commit may do.
   * - throws `unavailable`: nothing was written.
   * - throws `outcome-unknown`: it may have been written, or may be yet.
   */
  commit(changes: Commit): Promise<'committed' | 'conflict'>;

  /**
   * Inserts any number of items durably but not atomically, as fast as the store can; fastest in key order.
   * A key that exists keeps its value. Items are drawn from the iterable only as they can be sent.
   */
  load(table: Table, items: Iterable<Item>): Promise<void>;

  /** The store's own clock, in milliseconds since 1970. */
  now(): Promise<number>;

  /**
   * Emits soon after any process commits to the table, once for each key written where the store can tell.
   * Only a hint: it may skip or repeat, and never fails.
   */
  changes(table: Table): Observable<string | undefined>;

  /** Rolls back the transactions that a dead or stalled process left open, which would block other writers. */
  evict(processId: string): Promise<'done' | 'not-permitted'>;

  /** Once it resolves, values that were replaced or removed before the call are nowhere in the store's tables. */
  tidy(): Promise<void>;

  /** Leaves nothing that keeps the process alive. Later calls fail with `closed`. */
  close(): Promise<void>;
}

export interface StoreOptions {
  /** A UUID. It tags this process's transactions, for `evict`. */
  readonly processId: string;
  /** `false` refuses a store that does not exist, and leaves no trace of one. */
  readonly create?: boolean;
}
