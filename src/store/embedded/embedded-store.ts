import { setImmediate } from 'node:timers/promises';
import pMap from 'p-map';
import pTimeout, { TimeoutError } from 'p-timeout';
import type { Observable } from 'rxjs';
import { IndexTableError, messageOf } from '../../errors.js';
import type { Fields } from '../../values/plain-data.js';
import { ChangeHints } from '../change-hints.js';
import { chunks } from '../chunks.js';
import { refuseNewerFormat } from '../format.js';
import {
  FORMAT_VERSION,
  type Commit,
  type Item,
  type KeyRange,
  type Scan,
  type Scanned,
  type Store,
  type Table,
} from '../store.js';
import { storeClosed } from '../store-closed.js';
import type { Database, Environment } from './environment.js';
import { KeySpace } from './key-space.js';
import { pollTables } from './poll-tables.js';
import { countRange, getLeading, getValue, scanRange } from './reads.js';
import { FORMAT_KEY, stampOf, tableNames, touchTable } from './table-list.js';
import { toText } from '../../values/value-text.js';
import { addMissing, applyCommit, dropSlice } from './writes.js';

/** A stopped process may hold the write lock for any length of time. */
const WRITE_DEADLINE_MS = 25_000;
const LOAD_CHUNK = { items: 10_000, weight: 8 * 1024 * 1024 };

export class EmbeddedStore implements Store {
  /** LMDB takes any size, but other processes wait for its one write lock meanwhile. */
  readonly commitLimits = { items: 100_000, bytes: 32 * 1024 * 1024 };
  readonly isAtomic = true;
  readonly #database: Database;
  readonly #hints = new ChangeHints((tables) => pollTables(this.#database, tables));
  #closed?: Promise<void>;

  constructor(
    private readonly environment: Environment,
    readonly description: string,
  ) {
    this.#database = environment.database;
  }

  async checkFormat(): Promise<void> {
    const recorded =
      (await this.#read((database) => database.get(FORMAT_KEY))) ??
      (await this.#write((database) => {
        if (!database.doesExist(FORMAT_KEY)) database.putSync(FORMAT_KEY, String(FORMAT_VERSION));
        return database.get(FORMAT_KEY);
      }));
    refuseNewerFormat(Number(recorded), this.description);
  }

  async createTables(tables: readonly Table[]): Promise<void> {
    const missing = await this.#read((database) => tables.filter(({ name }) => stampOf(database, name) === undefined));
    if (missing.length === 0) return;
    await this.#write((database) => missing.forEach(({ name }) => touchTable(database, name)));
  }

  async dropTable(name: string): Promise<void> {
    while ((await this.#write((database) => dropSlice(database, name))) === 'more');
  }

  listTables(): Promise<string[]> {
    return this.#read(tableNames);
  }

  get(table: Table, keys: readonly string[]): Promise<(Fields | undefined)[]> {
    const space = new KeySpace(table.name);
    return this.#read((database) => keys.map((key) => getValue(database, space, key)));
  }

  getLeading(table: Table, keys: readonly string[]): Promise<(Fields | undefined)[]> {
    return this.#read((database) => getLeading(database, new KeySpace(table.name), keys));
  }

  scan(table: Table, scans: readonly Scan[]): Promise<Scanned[]> {
    const space = new KeySpace(table.name);
    return this.#read((database) => scans.map((scan) => scanRange(database, space, scan)));
  }

  count(table: Table, range: KeyRange): Promise<number> {
    return this.#read((database) => countRange(database, new KeySpace(table.name), range));
  }

  async commit(changes: Commit): Promise<'committed' | 'conflict'> {
    const apply = (database: Database): unknown =>
      applyCommit(database, changes) === 'committed' || this.environment.abort;
    if ((await this.#write(apply)) !== true) return 'conflict';
    this.#hints.committed(changes);
    return 'committed';
  }

  async load(table: Table, items: Iterable<Item>): Promise<void> {
    this.#assertOpen();
    const encoded = chunks(items, LOAD_CHUNK, ({ key, value }) => {
      const text = toText(value);
      return [{ key, text }, text.length];
    });
    // The next chunk is encoded while the last one is flushed.
    await pMap(encoded, ({ outputs }) => this.#write((database) => addMissing(database, table.name, outputs)), {
      concurrency: 2,
    });
  }

  now(): Promise<number> {
    return this.#read(() => Date.now());
  }

  changes(table: Table): Observable<string | undefined> {
    return this.#hints.of(table.name);
  }

  /** The operating system frees a dead process's write lock. */
  evict(): Promise<'done'> {
    return this.#read(() => 'done');
  }

  /** A commit leaves nothing behind. */
  async tidy(): Promise<void> {}

  close(): Promise<void> {
    this.#hints.close();
    return (this.#closed ??= pTimeout(this.environment.release(), {
      milliseconds: WRITE_DEADLINE_MS,
      message: false,
    }));
  }

  async #read<Result>(read: (database: Database) => Result): Promise<Result> {
    // Reads are synchronous, so a loop of them would otherwise starve timers and sockets.
    await setImmediate();
    this.#assertOpen();
    try {
      this.#database.resetReadTxn();
      return read(this.#database);
    } catch (error) {
      throw this.#failure('unavailable', error);
    }
  }

  async #write<Result>(write: (database: Database) => Result): Promise<Result> {
    this.#assertOpen();
    let state = 'queued' as 'queued' | 'applied' | 'abandoned';
    try {
      // Unlike a plain transaction, a child transaction rolls back when it aborts or throws.
      const written = this.#database.childTransaction(() => {
        if (state === 'abandoned') throw new TimeoutError();
        const result = write(this.#database);
        state = 'applied';
        return result;
      });
      return await pTimeout(written, { milliseconds: WRITE_DEADLINE_MS });
    } catch (error) {
      const wasApplied = state === 'applied';
      state = 'abandoned';
      const { commitError } = error as { commitError?: Promise<never> };
      if (!commitError) throw this.#failure(wasApplied ? 'outcome-unknown' : 'unavailable', error);
      // The reason comes as a rejected promise, which must not go unhandled, and may never settle.
      const reason = await Promise.race([commitError.catch((cause: unknown) => cause), setImmediate(error)]);
      // A failed commit is rolled back, unless its very last write failed. After that LMDB refuses even to read.
      const isRolledBack = await this.listTables().then(Boolean, () => false);
      throw this.#failure(isRolledBack ? 'unavailable' : 'outcome-unknown', `${messageOf(reason)}. Is its disk full?`);
    }
  }

  #assertOpen(): void {
    if (this.#closed) throw storeClosed();
  }

  #failure(code: 'unavailable' | 'outcome-unknown', cause: unknown): IndexTableError {
    return new IndexTableError(code, `${this.description} failed: ${messageOf(cause)}`, { cause });
  }
}
