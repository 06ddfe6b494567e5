import pMap from 'p-map';
import pTimeout from 'p-timeout';
import { merge, type Observable } from 'rxjs';
import { EVERY_KEY } from '../../keys/key-range.js';
import type { Fields } from '../../values/plain-data.js';
import { ChangeHints } from '../change-hints.js';
import type { Commit, Item, KeyRange, Scan, Scanned, Store, Table } from '../store.js';
import { storeClosed } from '../store-closed.js';
import { Committer } from './commits/committer.js';
import { Loader } from './commits/loader.js';
import type { Plans } from './commits/plans.js';
import { tidy } from './commits/tidy.js';
import { DIRECTORY, type Directory } from './directory.js';
import { ItemReader } from './items/item-reader.js';
import type { Layout } from './items/layout.js';
import { RangeReader } from './items/range-reader.js';
import { pollLastKey } from './poll-last-key.js';
import { AT_ONCE, type Service } from './service/service.js';

const TIDY_EVERY_MS = 3_600_000;
const CLOSING_MS = 5_000;

export class AzureStore implements Store {
  /** A large batch shares its requests best, but readers see parts of it for as long as it takes. */
  readonly commitLimits = { items: 10_000, bytes: 8 * 1024 * 1024 };
  readonly isAtomic = false;
  readonly #items: ItemReader;
  readonly #ranges: RangeReader;
  readonly #committer: Committer;
  readonly #loader: Loader;
  readonly #hints = new ChangeHints((tables) =>
    merge(...tables.map((table) => pollLastKey(table, () => this.#lastKeyOfOthers(table)))),
  );
  /** By table, the key of this process's latest guard. */
  readonly #ownKeys = new Map<string, string>();
  readonly #writing = new Set<Promise<unknown>>();
  #tidiedAt = performance.now();
  #closed?: Promise<void>;

  constructor(
    private readonly service: Service,
    private readonly directory: Directory,
    private readonly plans: Plans,
    readonly description: string,
  ) {
    this.#items = new ItemReader(service, (table, entity) => plans.meet(table, entity));
    this.#ranges = new RangeReader(service, this.#items);
    this.#committer = new Committer(service, directory, this.#items, plans);
    this.#loader = new Loader(service, directory, this.#items, this.#committer);
  }

  createTables(tables: readonly Table[]): Promise<void> {
    return this.#write(() => this.directory.create(tables));
  }

  dropTable(name: string): Promise<void> {
    return this.#write(() => this.directory.drop(name));
  }

  listTables(): Promise<string[]> {
    return this.#ifOpen(() => this.directory.list());
  }

  async get(table: Table, keys: readonly string[]): Promise<(Fields | undefined)[]> {
    return (await this.#read(table, (layout) => this.#items.get(layout, keys))) ?? keys.map(() => undefined);
  }

  async getLeading(table: Table, keys: readonly string[]): Promise<(Fields | undefined)[]> {
    return (await this.#read(table, (layout) => this.#items.getLeading(layout, keys))) ?? keys.map(() => undefined);
  }

  async scan(table: Table, scans: readonly Scan[]): Promise<Scanned[]> {
    const scanAll = (layout: Layout): Promise<Scanned[]> =>
      pMap(scans, (scan) => this.#ranges.scan(layout, scan), AT_ONCE);
    return (await this.#read(table, scanAll)) ?? scans.map(() => ({ items: [], more: false }));
  }

  async count(table: Table, range: KeyRange): Promise<number> {
    return (await this.#read(table, (layout) => this.#ranges.count(layout, range))) ?? 0;
  }

  async commit(changes: Commit): Promise<'committed' | 'conflict'> {
    if ((await this.#write(() => this.#committer.commit(changes))) === 'conflict') return 'conflict';
    for (const { table, key } of changes.guards ?? []) this.#ownKeys.set(table.name, key);
    this.#hints.committed(changes);
    if (changes.guards && performance.now() > this.#tidiedAt + TIDY_EVERY_MS) this.tidy().catch(() => undefined);
    return 'committed';
  }

  load(table: Table, items: Iterable<Item>): Promise<void> {
    return this.#write(() => this.#loader.load(table, items));
  }

  now(): Promise<number> {
    return this.#ifOpen(() => this.service.now(DIRECTORY));
  }

  changes(table: Table): Observable<string | undefined> {
    return this.#hints.of(table.name);
  }

  evict(processId: string): Promise<'done'> {
    return this.#ifOpen(() => (this.plans.evict(processId), Promise.resolve('done')));
  }

  tidy(): Promise<void> {
    this.#tidiedAt = performance.now();
    return this.#ifOpen(() => tidy(this.service, this.directory, this.#items, this.plans));
  }

  close(): Promise<void> {
    this.#hints.close();
    const written = pTimeout(Promise.allSettled(this.#writing), { milliseconds: CLOSING_MS, message: false });
    return (this.#closed ??= written.then(() => this.service.close()));
  }

  async #lastKeyOfOthers(table: string): Promise<string | undefined> {
    const layout = await this.directory.layoutOf(table);
    const key = layout?.reversed && (await this.#ranges.lastKey(layout, EVERY_KEY));
    return key === this.#ownKeys.get(table) ? undefined : key;
  }

  /** Nothing, for a table that does not exist. */
  #read<Result>({ name }: Table, read: (layout: Layout) => Promise<Result>): Promise<Result | undefined> {
    return this.#ifOpen(() => this.directory.layoutOf(name).then((layout) => layout && read(layout)));
  }

  #write<Result>(write: () => Promise<Result>): Promise<Result> {
    const writing = this.#ifOpen(write).finally(() => this.#writing.delete(writing));
    this.#writing.add(writing);
    return writing;
  }

  #ifOpen<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#closed ? Promise.reject(storeClosed()) : work();
  }
}
