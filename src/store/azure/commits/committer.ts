import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import pMap from 'p-map';
import { hasCode, IndexTableError } from '../../../errors.js';
import type { Commit, Guard, Item, Table, Writes } from '../../store.js';
import type { Directory } from '../directory.js';
import { encodeItem, guardText, type Encoded, type ItemEntity } from '../items/item-entity.js';
import type { ItemReader } from '../items/item-reader.js';
import { placeOf, type Layout } from '../items/layout.js';
import { rowKeyOf } from '../items/row-keys.js';
import { isKind, outcomeUnknown } from '../service/failures.js';
import { AT_ONCE, type Service } from '../service/service.js';
import { toTransactions, writeOver, type Unit } from '../service/transaction.js';
import { toStages, type Staged } from './plan.js';
import type { Plans } from './plans.js';

export const GUARD_PROPERTIES = ['PartitionKey', 'Size', 'Version', 'Token', 'Lock', 'Commit'];

/** Rivals that lock the same guards in another order pause for up to this long, so that one gets them all. */
const JITTER_MS = 20;

/** A guard that may also take any value, which makes a write of one item safe that needs several requests. */
type AnyGuard = Omit<Guard, 'expected'> & { readonly expected: Guard['expected'] | 'any' };

/** What a guard needs to know of its item. */
type Seen = Partial<Pick<ItemEntity, 'etag' | 'Size' | 'Version' | 'Token' | 'Commit'>>;

/** One call of `commit`, through all its tries. */
interface OpenCommit {
  readonly id: string;
  readonly layout: Layout;
  readonly guards: readonly AnyGuard[];
  readonly writes: readonly Writes[];
  /** Set once a try may have been committed. */
  isInDoubt: boolean;
}

/** Commits in one transaction where that can hold all, and otherwise by a plan. */
export class Committer {
  /** The guards as this process last wrote them, which spares the next commit a read. */
  private readonly written = new LRUCache<string, Seen>({ max: 10_000 });

  constructor(
    private readonly service: Service,
    private readonly directory: Directory,
    private readonly items: ItemReader,
    private readonly plans: Plans,
  ) {}

  async commit({ guards = [], writes = [] }: Commit): Promise<'committed' | 'conflict'> {
    if (guards.length > 0) return this.commitGuarded(guards, writes);
    await this.write(writes);
    return 'committed';
  }

  async commitGuarded(guards: readonly AnyGuard[], writes: readonly Writes[] = []): Promise<'committed' | 'conflict'> {
    const { table } = guards[0] as AnyGuard;
    if (guards.some((guard) => guard.table.name !== table.name)) throw new Error('The guards must be of one table');
    const layout = await this.directory.layoutForWriting(table);
    if (!layout) throw wasDropped(table.name);
    const commit: OpenCommit = { id: randomUUID(), layout, guards, writes, isInDoubt: false };
    try {
      return await this.service.untilCertain(() => this.untilDecided(commit));
    } catch (error) {
      throw commit.isInDoubt ? outcomeUnknown(error) : error;
    }
  }

  private async untilDecided(commit: OpenCommit): Promise<'committed' | 'conflict'> {
    const { layout, guards } = commit;
    const keys = guards.flatMap(({ key, after }) => (after ? [key, after.key] : key));
    // It bets on what it last wrote, and on the absence of what a guard expects to be absent.
    const guessed = new Map(keys.map((key) => [key, this.written.get(nameOf(layout, key)) ?? {}]));
    const isWorthTrying = !commit.isInDoubt && guards.every((guard) => holds(guard, guessed));
    if (isWorthTrying && (await this.tryOver(commit, guessed))) return 'committed';
    for (let tries = 0; ; await setTimeout(Math.random() * JITTER_MS * Math.min(tries++, 10))) {
      const seen = new Map(await pMap(keys, async (key) => [key, await this.unlocked(layout, key)] as const, AT_ONCE));
      if (guards.some(({ key }) => seen.get(key)?.Commit === commit.id)) return 'committed';
      if (!guards.every((guard) => holds(guard, seen))) break;
      if (await this.tryOver(commit, seen)) return 'committed';
    }
    for (const key of keys) this.written.delete(nameOf(layout, key));
    if (!commit.isInDoubt) return 'conflict';
    throw new IndexTableError('outcome-unknown', 'The reply to a write was lost, and another has been made since');
  }

  /** False if an item was no longer as it was seen. */
  private async tryOver(commit: OpenCommit, seen: ReadonlyMap<string, Seen>): Promise<boolean> {
    const { id, layout, guards } = commit;
    const encoded = guards.map((guard): Encoded => {
      const item = encodeItem(layout, guard);
      return { ...item, properties: { ...item.properties, Commit: id } };
    });
    const { stages, pieces } = await this.stage(commit.writes);
    pieces.push(...encoded.flatMap((each) => each.pieces));
    const over = (key: string, properties: Encoded['properties'], kind: 'replace' | 'merge'): Unit => ({
      ...placeOf(layout, key),
      operations: [writeOver(seen.get(key)?.etag, rowKeyOf(key), properties, kind)],
    });
    // A merge of nothing is the one way to make a transaction depend on an entity that it does not change.
    const checks = guards.flatMap(({ after }) => (after ? over(after.key, {}, 'merge') : []));
    const puts = encoded.map((item): Unit => {
      const unit = over(item.key, item.properties, 'replace');
      return { ...unit, operations: [...unit.operations, ...item.mirror] };
    });
    const [only, another] = toTransactions([...puts, ...checks, ...stages.flat()]);

    const send = (): ReturnType<Directory['transact']> => {
      if (only && !another && pieces.length === 0) return this.directory.transact(only);
      const plan = {
        id: this.plans.newId(),
        releases: encoded.map((item) => ({ ...item, pieces: undefined })),
        stages,
      };
      const locks = encoded.map(({ key }) => over(key, { Lock: plan.id }, 'merge'));
      return this.plans.run(plan, [...locks, ...checks], pieces);
    };
    const outcome = await send().catch((error: Error) => {
      commit.isInDoubt ||= !!another || pieces.length > 0 || !isKind(error, 'busy', 'unreachable', 'denied', 'other');
      throw error;
    });
    if (outcome === 'dropped') throw wasDropped(layout.name);
    if (outcome === 'refused') return false;
    for (const { key, rowKey, properties } of encoded) {
      const [{ Size, Version, Token }, etag] = [properties as Seen, outcome.get(rowKey)];
      this.written.set(nameOf(layout, key), etag ? { etag, Size, Version, Token } : undefined);
    }
    return true;
  }

  private async unlocked(layout: Layout, key: string): Promise<Seen> {
    for (;;) {
      const entity = await this.items.entityOf(layout, key, GUARD_PROPERTIES);
      if (!entity?.Lock) return entity ?? {};
      await this.plans.unlock(layout.name, entity);
    }
  }

  /** With no guard there is no commit point, so a failure may leave some of it written. */
  private async write(writes: readonly Writes[]): Promise<void> {
    const { stages, pieces } = await this.stage(writes);
    if (pieces.length > 0) return this.writeOneByOne(writes);
    const send = (transaction: Unit): Promise<unknown> => this.directory.transact(transaction);
    try {
      for (const stage of stages) await pMap(stage, send, AT_ONCE);
    } catch (error) {
      throw stages.flat().length > 1 || isKind(error, 'in-doubt') || hasCode(error, 'closed')
        ? outcomeUnknown(error)
        : error;
    }
  }

  /** A value in pieces needs a plan, and so a guard. */
  private async writeOneByOne(writes: readonly Writes[]): Promise<void> {
    const put = (table: Table, item: Item): Promise<unknown> =>
      this.commitGuarded([{ table, ...item, expected: 'any' }]);
    try {
      for (const { table, inserts = [], updates = [], deletes } of writes) {
        if (await this.directory.layoutOf(table.name))
          await pMap([...inserts, ...updates], (item) => put(table, item), AT_ONCE);
        await this.write([{ table, deletes }]);
      }
    } catch (error) {
      throw outcomeUnknown(error);
    }
  }

  /** Leaves out the writes to dropped tables. */
  private async stage(writes: readonly Writes[]): Promise<Staged> {
    const withLayout = async (each: Writes): Promise<(readonly [Writes, Layout])[]> => {
      const { table, inserts = [], updates = [], deletes = [] } = each;
      if (inserts.length + updates.length + deletes.length === 0) return [];
      const addsAny = inserts.length + updates.length > 0;
      const layout = await (addsAny ? this.directory.layoutForWriting(table) : this.directory.layoutOf(table.name));
      return layout ? [[each, layout]] : [];
    };
    return toStages((await Promise.all(writes.map(withLayout))).flat());
  }
}

function holds({ key, expected, after }: AnyGuard, seen: ReadonlyMap<string, Seen>): boolean {
  const { Size, Version } = seen.get(key) ?? {};
  if (after && seen.get(after.key)?.Token !== guardText(after.token)) return false;
  return expected === 'any' || (expected === 'absent' ? !Size : Version === guardText(expected));
}

function nameOf({ name }: Layout, key: string): string {
  return `${name} ${key}`;
}

function wasDropped(table: string): IndexTableError {
  return new IndexTableError('unavailable', `Table ${table} has been dropped`);
}
