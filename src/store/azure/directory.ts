import { LRUCache } from 'lru-cache';
import pMap from 'p-map';
import { IndexTableError } from '../../errors.js';
import { noSuchStore, refuseNewerFormat } from '../format.js';
import { FORMAT_VERSION, TABLE_PREFIX, type Table } from '../store.js';
import { homeOf, layoutFor, removalsAtHome, type Layout } from './items/layout.js';
import { keysStarting } from './items/packing.js';
import type { Account } from './service/account.js';
import { isKind } from './service/failures.js';
import { AT_ONCE, type Entity, type Service } from './service/service.js';
import { toTransactions, type EntityOperation, type Unit } from './service/transaction.js';

export const DIRECTORY = homeOf(`${TABLE_PREFIX}directory`);

const LISTED = 'table';
/** Stays for good, so that a writer that is late by any time finds it. */
const DROPPED = 'dropped';
const FORMAT = 'format';

interface Listing extends Entity {
  readonly Layout?: string;
  /** Set while the table is on its way out. It stays listed until it is gone, so that a drop can be done again. */
  readonly IsDropped?: boolean;
}

/** The store's list of its tables. The service's own list has other names, and forgets which tables were dropped. */
export class Directory {
  private readonly layouts = new LRUCache<string, Layout>({ max: 10_000 });

  constructor(
    private readonly service: Service,
    private readonly account: Account,
  ) {}

  async open(mayCreate: boolean): Promise<void> {
    const { service, account } = this;
    const recorded = await service.find<Entity & { Format: number }>(DIRECTORY, FORMAT);
    if (recorded) return refuseNewerFormat(recorded.Format, account.description);
    if (!mayCreate) throw noSuchStore(account.description);
    await service.createTable(DIRECTORY.table);
    await this.record({ kind: 'insert', rowKey: FORMAT, properties: { Format: FORMAT_VERSION } });
    return this.open(false);
  }

  async list(): Promise<string[]> {
    return [...(await this.listings()).keys()];
  }

  async create(tables: readonly Table[]): Promise<void> {
    const listings = await this.listings();
    const create = async (table: Table): Promise<void> => {
      const listing = listings.get(table.name);
      if (listing?.IsDropped) await this.drop(table.name);
      if (!listing || listing.IsDropped) await this.add(table, { kind: 'delete', rowKey: `${DROPPED}:${table.name}` });
    };
    await pMap(tables, create, AT_ONCE);
  }

  async drop(name: string): Promise<void> {
    const rowKey = `${LISTED}:${name}`;
    await this.record(
      { kind: 'upsert', rowKey, properties: { IsDropped: true } },
      { kind: 'upsert', rowKey: `${DROPPED}:${name}` },
    );
    this.layouts.delete(name);
    await this.service.deleteTable(name);
    await this.record({ kind: 'delete', rowKey });
  }

  /** Nothing, for a table that does not exist. */
  async layoutOf(name: string): Promise<Layout | undefined> {
    return this.layouts.get(name) ?? this.readLayout(name);
  }

  /** Makes a table that never existed. Nothing, for one that was dropped. */
  async layoutForWriting(table: Table): Promise<Layout | undefined> {
    const layout = await this.layoutOf(table.name);
    if (layout) return layout;
    const wasDropped = (): Promise<unknown> => this.service.find(DIRECTORY, `${DROPPED}:${table.name}`);
    if (await wasDropped()) return undefined;
    await this.add(table);
    if (await wasDropped()) await this.drop(table.name); // This process stalled between the two.
    return this.layoutOf(table.name);
  }

  /** Gives the new ETags by row key. A table that is listed but missing, as after a crash, is made; a dropped one never. */
  async transact(transaction: Unit): Promise<Map<string, string> | 'refused' | 'dropped'> {
    const { service } = this;
    for (let hasCreated = false; ; hasCreated = true) {
      try {
        return await service.transact(transaction);
      } catch (error) {
        if (isKind(error, 'refused')) return 'refused';
        if (!isKind(error, 'no-table')) throw error;
        if (!(await this.readLayout(transaction.table))) return 'dropped';
        if (hasCreated) throw error;
        await this.createListed(transaction.table);
      }
    }
  }

  /** For the parts of plans and values that nothing refers to any more. */
  async removeAtHome(table: string, entities: readonly Entity[]): Promise<void> {
    const rowKeys = entities.map(({ rowKey }) => rowKey);
    for (const transaction of toTransactions(removalsAtHome(table, rowKeys))) {
      await this.service.untilCertain(() => this.transact(transaction));
    }
  }

  private async add(table: Table, ...alongside: EntityOperation[]): Promise<void> {
    const { name } = table;
    const properties = { Layout: JSON.stringify(layoutFor(table)), Table: this.account.nameOf(name) };
    await this.record({ kind: 'insert', rowKey: `${LISTED}:${name}`, properties }, ...alongside);
    await this.createListed(name);
  }

  private async createListed(name: string): Promise<void> {
    await this.service.createTable(name);
    if (!(await this.readLayout(name))) await this.service.deleteTable(name); // It was dropped meanwhile.
  }

  private async listings(): Promise<Map<string, Listing>> {
    const all = await this.service.all<Listing>({ ...DIRECTORY, rowKeys: keysStarting(LISTED) });
    const listings = new Map(all.map((listing) => [listing.rowKey.slice(LISTED.length + 1), listing]));
    for (const [name, listing] of listings) this.remember(name, listing);
    return listings;
  }

  private async readLayout(name: string): Promise<Layout | undefined> {
    return this.remember(name, await this.service.find<Listing>(DIRECTORY, `${LISTED}:${name}`));
  }

  private remember(name: string, listing: Listing | undefined): Layout | undefined {
    const layout = listing?.Layout ? (JSON.parse(listing.Layout) as Layout) : undefined;
    this.layouts.set(name, layout);
    return layout;
  }

  /** An insert that another process has made already does nothing. */
  private async record(...operations: EntityOperation[]): Promise<void> {
    const { service, account } = this;
    await service
      .untilCertain(() => service.transact({ ...DIRECTORY, operations }))
      .catch((error: unknown) => {
        if (isKind(error, 'no-table')) throw new IndexTableError('unavailable', `${account.description} was deleted`);
        if (!isKind(error, 'refused')) throw error;
      });
  }
}
