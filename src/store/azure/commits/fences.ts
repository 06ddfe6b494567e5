import { LRUCache } from 'lru-cache';
import pMap from 'p-map';
import type { Directory } from '../directory.js';
import { rowKeyOf } from '../items/row-keys.js';
import { AT_ONCE, type Entity, type Service } from '../service/service.js';
import { groupsOf, nameOfPlace, writeOver, type Place, type Unit } from '../service/transaction.js';
import type { Plan } from './plan.js';

// Each transaction of a plan also moves a fence, an entity in its partition, by ETag. So it is applied once, whoever
// sends it and however late. An ETag will do only if the plan was known to be unfinished after it was read: a writer
// that wakes late could otherwise read a fresh one, and put old values over newer.

interface FenceEntity extends Entity {
  readonly Plan: string;
  readonly Step: number;
}

/** Where a fence is believed to stand: its ETag, and the last step of this plan that has passed it. */
interface Fence {
  readonly etag?: string;
  readonly step: number;
}

/** By the name of their place. One that is left out is believed not to exist yet. */
export type KnownFences = Map<string, Fence>;

/** Applies the stages of plans. Each guard has fences of its own, so that the writers of two never meet. */
export class Fences {
  private readonly etags = new LRUCache<string, string>({ max: 50_000 });

  constructor(
    private readonly service: Service,
    private readonly directory: Directory,
  ) {}

  /** Ask before the plan is committed, as nobody can have moved a fence for it by then. */
  async before(plan: Plan): Promise<KnownFences> {
    const places = new Map(plan.stages.flat().map((place) => [nameOfPlace(place), place]));
    const fenceAt = async ([name, place]: [string, Place]): Promise<[string, Fence]> => {
      const etag = this.etags.get(nameOf(plan, place)) ?? (await this.service.find(place, rowKeyOfFence(plan)))?.etag;
      return [name, { etag, step: -1 }];
    };
    return new Map(await pMap(places, fenceAt, AT_ONCE));
  }

  /** It stops early if `isUnfinished` says that another process has done all. */
  async apply(plan: Plan, known: KnownFences, isUnfinished: () => Promise<boolean>): Promise<void> {
    let steps = 0;
    let isOver = false;
    const pass = async (transaction: Unit, step: number): Promise<void> => {
      const [name, rowKey] = [nameOfPlace(transaction), rowKeyOfFence(plan)];
      for (let fence = known.get(name); !isOver && (fence?.step ?? -1) < step; fence = known.get(name)) {
        const operations = [writeOver(fence?.etag, rowKey, { Plan: plan.id, Step: step }), ...transaction.operations];
        const outcome = await this.directory.transact({ ...transaction, operations });
        if (outcome === 'dropped') known.set(name, { step: Infinity });
        else if (outcome === 'refused') {
          const stored = await this.service.find<FenceEntity>(transaction, rowKey);
          if (!(await isUnfinished())) isOver = true;
          known.set(name, { etag: stored?.etag, step: stored?.Plan === plan.id ? stored.Step : -1 });
        } else {
          known.set(name, { etag: outcome.get(rowKey), step });
          this.etags.set(nameOf(plan, transaction), outcome.get(rowKey));
        }
      }
    };
    const passAll = async (inTurn: readonly (Unit & { step: number })[]): Promise<void> => {
      for (const each of inTurn) await this.service.untilCertain(() => pass(each, each.step));
    };
    for (const stage of plan.stages) {
      const numbered = stage.map((transaction) => ({ ...transaction, step: steps++ }));
      await pMap(groupsOf(numbered, nameOfPlace), passAll, AT_ONCE);
    }
  }
}

function rowKeyOfFence({ releases }: Plan): string {
  return rowKeyOf(releases[0]?.key ?? '', 'fence:');
}

function nameOf(plan: Plan, place: Place): string {
  return `${nameOfPlace(place)} ${plan.releases[0]?.key}`;
}
