import type { Directory } from '../directory.js';
import { homeOf, isHomeOf } from '../items/layout.js';
import { keysStarting, nthKeyOf, pack, unpack } from '../items/packing.js';
import type { Entity, Service } from '../service/service.js';
import { toTransactions, writeOver, type EntityOperation, type Unit } from '../service/transaction.js';
import type { Plan } from './plan.js';

export const PLAN = 'plan';

/** Stands for a plan, whose text is in the entities after it. While it is `open`, to delete it calls the plan off. */
export interface PlanEntity extends Entity {
  readonly State: 'open' | 'committed';
}

/** A plan that is committed, with what its writer or reader knows of it. */
export interface Committed {
  readonly plan: Plan;
  /** The row keys of all its entities, the one that stands for it first. */
  readonly rowKeys: readonly string[];
  /** By row key: the ETags of the locked guards, where they are known. */
  readonly locks?: ReadonlyMap<string, string>;
}

/** Keeps plans in the home partition of their guards' table. So a small one is stored and committed in one request. */
export class StoredPlans {
  constructor(
    private readonly service: Service,
    private readonly directory: Directory,
  ) {}

  /**
   * Stores a plan with its locks and pieces. The last request is the commit point. Each that stores some of the plan
   * also moves its entity by ETag, so a writer whose plan was called off gets no further.
   */
  async commit(
    plan: Plan,
    locks: readonly Unit[],
    pieces: readonly Unit[],
  ): Promise<Committed | 'refused' | 'dropped'> {
    const home = homeOf(locks[0]?.table ?? '');
    const isAtHome = (unit: Unit): boolean => isHomeOf(home.table, unit);
    const rowKey = rowKeyOfPlan(plan.id);
    const parts = pack(JSON.stringify(plan)).map((properties, at): EntityOperation => ({
      kind: 'upsert',
      rowKey: nthKeyOf(rowKey, at),
      properties,
    }));
    const units = [...locks, ...pieces];
    const elsewhere = toTransactions(units.filter((unit) => !isAtHome(unit)));
    const transactions = [
      ...toTransactions([...units.filter(isAtHome), ...parts.map((part) => ({ ...home, operations: [part] }))]),
      ...(elsewhere.length > 0 ? [...elsewhere, { ...home, operations: [] }] : []),
    ];

    const etags = new Map<string, string>();
    for (const transaction of transactions) {
      const State = transaction === transactions.at(-1) ? 'committed' : 'open';
      const own = isAtHome(transaction) ? [writeOver(etags.get(rowKey), rowKey, { State })] : [];
      const outcome = await this.directory.transact({
        ...transaction,
        operations: [...own, ...transaction.operations],
      });
      // Pieces for a dropped table are no loss, as their item is never written.
      if (outcome === 'dropped' && transaction.table !== home.table) continue;
      if (typeof outcome === 'string') return outcome;
      for (const [key, etag] of outcome) etags.set(key, etag);
    }
    return { plan, rowKeys: [rowKey, ...parts.map((part) => part.rowKey)], locks: etags };
  }

  find(table: string, id: string): Promise<PlanEntity | undefined> {
    return this.service.find(homeOf(table), rowKeyOfPlan(id));
  }

  /** Nothing, if it was finished meanwhile. */
  async read(table: string, id: string): Promise<Committed | undefined> {
    const parts = await this.partsOf(table, id);
    // Its entity goes before its parts, so they were whole if it is still there.
    if (!(await this.find(table, id))) return undefined;
    return {
      plan: JSON.parse(unpack(parts)) as Plan,
      rowKeys: [rowKeyOfPlan(id), ...parts.map(({ rowKey }) => rowKey)],
    };
  }

  /** Does nothing if its writer has got further since the entity was read. */
  callOff(table: string, open: PlanEntity): Promise<void> {
    return this.service.deleteIfUnchanged(homeOf(table), open);
  }

  /** For a plan whose entity is gone. */
  async removeParts(table: string, id: string): Promise<void> {
    await this.directory.removeAtHome(table, await this.partsOf(table, id, []));
  }

  private partsOf(table: string, id: string, select?: string[]): Promise<Entity[]> {
    return this.service.all({ ...homeOf(table), rowKeys: keysStarting(rowKeyOfPlan(id)), select });
  }
}

function rowKeyOfPlan(id: string): string {
  return `${PLAN}:${id}`;
}
