import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import pMap from 'p-map';
import type { Directory } from '../directory.js';
import type { ItemEntity } from '../items/item-entity.js';
import { isHomeOf, removalsAtHome } from '../items/layout.js';
import { AT_ONCE, type Service } from '../service/service.js';
import { toTransactions, writeOver, type Unit } from '../service/transaction.js';
import { Fences, type KnownFences } from './fences.js';
import type { Plan, Release } from './plan.js';
import { StoredPlans, type Committed } from './stored-plans.js';

/** How long another process's plan is left to it: by a writer that it holds up, and by a reader that merely meets it. */
export const PATIENCE = { writerMs: 2_000, readerMs: 30_000 };
const POLL_MS = 100;
/** A process that was only stalled goes on, and its later plans must not all be called off. */
const EVICTED_MS = 3_000;

/** Sees each plan through: this process's own, and any that another has left unfinished. */
export class Plans {
  private readonly stored: StoredPlans;
  private readonly fences: Fences;
  /** By id, the plans that this process is at work on. */
  private readonly busy = new Map<string, Promise<unknown>>();
  /** Those of its own that it failed on. */
  private readonly abandoned = new LRUCache<string, true>({ max: 10_000 });
  private readonly firstMet = new LRUCache<string, number>({ max: 10_000, memoMethod: () => performance.now() });
  private readonly evicted = new LRUCache<string, true>({ max: 10_000, ttl: EVICTED_MS });

  constructor(
    private readonly service: Service,
    private readonly directory: Directory,
    private readonly processId: string,
    private readonly patience: typeof PATIENCE,
  ) {
    this.stored = new StoredPlans(service, directory);
    this.fences = new Fences(service, directory);
  }

  newId(): string {
    return `${this.processId}.${randomUUID()}`;
  }

  /** Gives the guards' new ETags by row key. Only if it throws can the plan be left unfinished. */
  run(plan: Plan, locks: readonly Unit[], pieces: readonly Unit[]): ReturnType<Directory['transact']> {
    const run = async (): ReturnType<Directory['transact']> => {
      const known = await this.fences.before(plan);
      const committed = await this.stored.commit(plan, locks, pieces);
      if (typeof committed !== 'string') return this.finish(committed, known);
      await this.end(tableOf(plan), plan.id);
      return committed;
    };
    return this.whileBusy(plan.id, run).catch((error: unknown) => {
      this.abandoned.set(plan.id, true);
      throw error;
    });
  }

  /** For a while, that process's plans are not waited for. */
  evict(processId: string): void {
    this.evicted.set(processId, true);
  }

  /** Resolves once the plan is finished or called off. */
  async settle(table: string, id: string): Promise<void> {
    while (this.busy.has(id)) await this.busy.get(id)?.catch(() => undefined);
    await this.whileBusy(id, () => this.end(table, id));
  }

  /** Resolves once the entity has lost the lock that it was read with. */
  async unlock(table: string, { partitionKey, rowKey, etag, Lock }: ItemEntity): Promise<void> {
    await this.settle(table, String(Lock));
    // A plan that is finished has released its guards, so this is refused unless it was called off.
    const operations = [writeOver(etag, rowKey, { Lock: '' }, 'merge')];
    await this.service.untilCertain(() => this.directory.transact({ table, partitionKey, operations }));
  }

  /**
   * A reader takes a locked item's old value, as the commit is not over. But after a commit of this process has failed,
   * its caller must not read half of it for the whole. Says whether to read the item again.
   */
  async meet(table: string, entity: ItemEntity): Promise<boolean> {
    const id = String(entity.Lock);
    if (this.abandoned.has(id)) return this.unlock(table, entity).then(() => true);
    const isOverdue = performance.now() > this.firstMet.memo(id) + this.patience.readerMs;
    if (!this.busy.has(id) && (isOverdue || this.evicted.has(writerOf(id)))) {
      this.firstMet.delete(id);
      this.unlock(table, entity).catch(() => undefined); // It may have no right to write.
    }
    return false;
  }

  private async end(table: string, id: string): Promise<void> {
    const isFree = (): boolean => writerOf(id) === this.processId || this.evicted.has(writerOf(id));
    let lastMove = { etag: '', at: 0 };
    for (let entity; (entity = await this.stored.find(table, id));) {
      if (entity.etag !== lastMove.etag) lastMove = { etag: entity.etag, at: performance.now() };
      if (!isFree() && performance.now() < lastMove.at + this.patience.writerMs) await setTimeout(POLL_MS);
      else if (entity.State === 'open') await this.stored.callOff(table, entity);
      else {
        const committed = await this.stored.read(table, id);
        if (committed) await this.finish(committed, new Map());
      }
    }
    await this.stored.removeParts(table, id);
  }

  private async finish({ plan, rowKeys, locks }: Committed, known: KnownFences): Promise<Map<string, string>> {
    const table = tableOf(plan);
    await this.fences.apply(plan, known, async () => !!(await this.stored.find(table, plan.id)));
    const etags = new Map<string, string>();
    const releaseAll = async (): Promise<boolean> => {
      const held = locks ?? (await this.locksOf(plan));
      locks = undefined;
      const units = plan.releases.flatMap((release) => unitOf(release, held.get(release.rowKey)));
      // The plan goes last, as a lock without its plan counts as called off.
      units.sort((one, other) => Number(isHomeOf(table, one)) - Number(isHomeOf(table, other)));
      for (const transaction of toTransactions([...units, ...removalsAtHome(table, rowKeys)])) {
        const outcome = await this.directory.transact(transaction);
        if (typeof outcome === 'string') return outcome === 'dropped';
        for (const [rowKey, etag] of outcome) etags.set(rowKey, etag);
      }
      return true;
    };
    while (!(await this.service.untilCertain(releaseAll)));
    return etags;
  }

  private async locksOf({ id, releases }: Plan): Promise<Map<string, string>> {
    const read = (release: Release): Promise<ItemEntity | undefined> =>
      this.service.find(release, release.rowKey, ['Lock']);
    const entities = await pMap(releases, read, AT_ONCE);
    return new Map(entities.flatMap((entity) => (entity?.Lock === id ? [[entity.rowKey, entity.etag]] : [])));
  }

  private whileBusy<Result>(id: string, work: () => Promise<Result>): Promise<Result> {
    const working = work().finally(() => this.busy.delete(id));
    this.busy.set(id, working);
    return working;
  }
}

function unitOf({ table, partitionKey, rowKey, properties, mirror }: Release, etag: string | undefined): Unit[] {
  return etag ? [{ table, partitionKey, operations: [writeOver(etag, rowKey, properties), ...mirror] }] : [];
}

function tableOf({ releases }: Plan): string {
  return releases[0]?.table ?? '';
}

function writerOf(id: string): string {
  return id.slice(0, id.lastIndexOf('.'));
}
