import { byKey } from '../../../keys/key-range.js';
import { chunks } from '../../chunks.js';
import type { Writes } from '../../store.js';
import { encodeItem, putOf, removalOf, type Encoded } from '../items/item-entity.js';
import { firstPartOf, type Layout } from '../items/layout.js';
import { groupsOf, toTransactions, type Unit } from '../service/transaction.js';

/** Of the items with one first part of the key, this many at most are kept in one transaction. */
const TOGETHER = { items: 16, weight: 1024 * 1024 };

/** A guard's item with its new value. */
export type Release = Omit<Encoded, 'pieces'>;

/** All that a commit has to do once its guards are locked. It is stored whole, so that any process can finish it. */
export interface Plan {
  readonly id: string;
  /** Of one table. The first names the fences. */
  readonly releases: readonly Release[];
  /** Each is done whole before the next begins. */
  readonly stages: readonly (readonly Unit[])[];
}

export interface Staged {
  readonly stages: Unit[][];
  readonly pieces: Unit[];
}

/** A table that leads gets its new items first and loses its old ones last. The others change in between. */
export function toStages(all: readonly (readonly [Writes, Layout])[]): Staged {
  const [first, between, last, pieces]: [Unit[], Unit[], Unit[], Unit[]] = [[], [], [], []];
  for (const [{ table, inserts = [], updates = [], deletes = [] }, layout] of all) {
    const puts = [...inserts, ...updates].map((item) => {
      const encoded = encodeItem(layout, item);
      pieces.push(...encoded.pieces);
      return { key: item.key, unit: putOf(encoded, 'upsert'), size: Number(encoded.properties.Size) };
    });
    const removals = deletes.map((key) => ({ key, unit: removalOf(layout, key), size: 0 }));
    if (table.leads) {
      for (const { unit } of puts) first.push(unit);
      for (const { unit } of removals) last.push(unit);
      continue;
    }
    // So a lookup seldom finds an entry beside the one that it replaces.
    const sorted = [...puts, ...removals].sort(byKey);
    for (const group of groupsOf(sorted, ({ key, unit }) => `${unit.partitionKey} ${firstPartOf(key)}`)) {
      for (const { outputs } of chunks(group, TOGETHER, ({ unit, size }) => [unit, 8 * size])) {
        between.push({ ...(outputs[0] as Unit), operations: outputs.flatMap(({ operations }) => operations) });
      }
    }
  }
  return { stages: [first, between, last].map(toTransactions), pieces };
}
