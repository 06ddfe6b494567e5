import { EVERY_KEY } from '../keys/key-range.js';
import type { Item } from '../store/store.js';
import { keysOf, type TableReader } from '../store/table-reader.js';
import { isSameData, type Fields } from '../values/plain-data.js';
import { kindOfDifference } from './findings.js';
import type { Pace } from './pace.js';
import type { Comparison, Fault, Place, SecondLook } from './second-look.js';

/** A table, and a fresh copy of what it should hold. */
export interface Copied<Value extends Fields> {
  /** Names it in a difference. */
  readonly name: string | null;
  readonly live: TableReader<Value>;
  readonly copy: TableReader<Value>;
  readonly idOf: (item: Item<Value>) => string;
  /** Whether a difference is to be expected, and no fault. */
  readonly isExcused?: (place: Place, stored?: Value, expected?: Value) => Promise<boolean>;
  /** Whether writing the copy's value would put it right. */
  readonly mends?: (expected?: Value) => boolean;
}

/** Gives each key at which the two differ a second look. Gives the number of the table's items. */
export async function lookForDifferences<Value extends Fields>(
  { live, copy, idOf }: Copied<Value>,
  look: SecondLook,
  pace: Pace,
): Promise<number> {
  const lookAt = async (from: typeof live, to: typeof live, isRight: typeof isSameData): Promise<number> => {
    let count = 0;
    for await (const items of from.inChunks(EVERY_KEY)) {
      const areRight = await to.mapEach(keysOf(items), (other, at) => isRight(other, items[at]?.value));
      await look.add(items.filter((_, at) => !areRight[at]).map((item) => ({ key: item.key, id: idOf(item) })));
      count += items.length;
      await pace();
    }
    await look.flush();
    return count;
  };
  await lookAt(copy, live, isSameData);
  return lookAt(live, copy, Boolean);
}

export async function compareWithCopy<Value extends Fields>(
  { name, live, copy, isExcused, mends = () => true }: Copied<Value>,
  places: readonly Place[],
): ReturnType<Comparison['compare']> {
  const [allStored, allExpected] = await Promise.all([
    live.getLeading(keysOf(places)),
    copy.getLeading(keysOf(places)),
  ]);
  const count = Math.min(allStored.length, allExpected.length);
  const faults = places.slice(0, count).map(async (place, at): Promise<Fault[]> => {
    const [stored, expected] = [allStored[at], allExpected[at]];
    if (isSameData(expected, stored) || (await isExcused?.(place, stored, expected))) return [];
    const right = mends(expected) ? (expected ?? null) : undefined;
    return [{ kind: kindOfDifference(!!expected, !!stored), index: name, ...place, right }];
  });
  return { count, faults: (await Promise.all(faults)).flat() };
}
