import pLimit from 'p-limit';
import pMap from 'p-map';
import pTimeout from 'p-timeout';
import { switchMap, type Observable } from 'rxjs';
import type { Fields } from '../../values/plain-data.js';
import { ChangeHints } from '../change-hints.js';
import { chunks } from '../chunks.js';
import type { Commit, Item, KeyRange, Scan, Scanned, Store, Table } from '../store.js';
import { storeClosed } from '../store-closed.js';
import { createCollections, dropCollection, listCollections } from './collections.js';
import type { Connection } from './connection.js';
import { toDocument, type StoredDocument } from './documents.js';
import { evict } from './eviction.js';
import { DUPLICATE_KEY, failure } from './failures.js';
import { BY_KEY } from './find.js';
import { getLeadingValues, getValues } from './get-values.js';
import { HeavyWrites } from './heavy-writes.js';
import { rangeFilter } from './range-filters.js';
import { scanRanges } from './scan-ranges.js';
import type { Features } from './set-up.js';
import { countWrites, Transactions } from './transactions.js';
import { pollTables, watchTables } from './watch-tables.js';

/** With more or smaller inserts, the server's threads spend their time waiting for each other. */
const INSERTS_IN_FLIGHT = 2;
const INSERT_LIMITS = { items: 20_000, weight: 8 * 1024 * 1024 };
/** A change stream keeps a connection to itself, and each app that shares the client has one. */
const POOL_FOR_A_CHANGE_STREAM = 5;
const CLOSING_GRACE = { milliseconds: 2_000, message: false } as const;

export class MongoDbStore implements Store {
  /** A transaction must fit the server's cache, and end within its minute. */
  readonly commitLimits = { items: 100_000, bytes: 32 * 1024 * 1024 };
  readonly isAtomic = true;
  readonly #transactions: Transactions;
  readonly #hints: ChangeHints;
  readonly #heavyWrites = new HeavyWrites();
  readonly #inserts = pLimit(INSERTS_IN_FLIGHT);
  readonly #commits = new Set<Promise<unknown>>();
  #closed?: Promise<void>;

  constructor(
    private readonly connection: Connection,
    { hasBulkWrite }: Features,
    readonly description: string,
    private readonly disconnect: () => Promise<void>,
  ) {
    this.#transactions = new Transactions(connection, hasBulkWrite);
    const { maxPoolSize } = connection.db.client.options;
    const mustPoll = connection.isSharded || (maxPoolSize > 0 && maxPoolSize < POOL_FOR_A_CHANGE_STREAM);
    this.#hints = new ChangeHints((tables) =>
      this.#heavyWrites.areUnderWay.pipe(
        switchMap((isBusy) => (isBusy || mustPoll ? pollTables(tables) : watchTables(connection, tables))),
      ),
    );
  }

  createTables(tables: readonly Table[]): Promise<void> {
    return this.#call(() => createCollections(this.connection, tables));
  }

  dropTable(name: string): Promise<void> {
    return this.#call(() => dropCollection(this.connection, name));
  }

  async listTables(): Promise<string[]> {
    return (await this.#call(() => listCollections(this.connection))).map(({ name }) => name).sort();
  }

  get(table: Table, keys: readonly string[]): Promise<(Fields | undefined)[]> {
    return this.#call(() => getValues(this.connection, table, keys));
  }

  getLeading(table: Table, keys: readonly string[]): Promise<(Fields | undefined)[]> {
    return this.#call(() => getLeadingValues(this.connection, table, keys));
  }

  scan(table: Table, scans: readonly Scan[]): Promise<Scanned[]> {
    return this.#call(() => scanRanges(this.connection, table, scans));
  }

  async count(table: Table, range: KeyRange): Promise<number> {
    const command = { count: table.name, query: rangeFilter(range), hint: BY_KEY };
    const patiently = { timeoutMs: this.connection.deadlines.retryMs };
    return (await this.#call(() => this.connection.read<{ n: number }>(table, command, patiently))).n;
  }

  async commit(changes: Commit): Promise<'committed' | 'conflict'> {
    const commit = this.#heavyWrites.track(countWrites(changes), () =>
      this.#call(() => this.#transactions.commit(changes)),
    );
    this.#commits.add(commit);
    const outcome = await commit.finally(() => this.#commits.delete(commit));
    if (outcome === 'committed') this.#hints.committed(changes);
    return outcome;
  }

  async load(table: Table, items: Iterable<Item>): Promise<void> {
    this.#assertOpen();
    const insert = ({ outputs: documents }: { outputs: StoredDocument[] }): Promise<void> =>
      this.#heavyWrites.track(documents.length, () =>
        this.#call(() => this.connection.write({ insert: table.name, documents, ordered: false }, DUPLICATE_KEY)),
      );
    const concurrency = INSERTS_IN_FLIGHT;
    await pMap(chunks(items, INSERT_LIMITS, toDocument), (chunk) => this.#inserts(insert, chunk), { concurrency });
  }

  async now(): Promise<number> {
    return (await this.#call(() => this.connection.run<{ localTime: Date }>({ hello: 1 }))).localTime.getTime();
  }

  changes(table: Table): Observable<string | undefined> {
    return this.#hints.of(table.name);
  }

  evict(processId: string): Promise<'done' | 'not-permitted'> {
    return this.#call(() => evict(this.connection, processId));
  }

  /** A commit leaves nothing behind. */
  async tidy(): Promise<void> {}

  close(): Promise<void> {
    return (this.#closed ??= this.#close());
  }

  async #close(): Promise<void> {
    this.#hints.close();
    // A transaction that is cut off would block other writers.
    await pTimeout(Promise.allSettled(this.#commits), CLOSING_GRACE);
    this.connection.close();
    await pTimeout(Promise.allSettled([this.disconnect()]), CLOSING_GRACE);
  }

  async #call<Result>(call: () => Promise<Result>): Promise<Result> {
    this.#assertOpen();
    try {
      return await call();
    } catch (error) {
      throw failure('unavailable', error);
    }
  }

  #assertOpen(): void {
    if (this.#closed) throw storeClosed();
  }
}
