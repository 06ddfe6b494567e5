import type { Item } from '../store/store.js';

const RUN = 20_000;

/** Stores take keys fastest in about their order. Sorting in runs lets one be stored while the next is sorted. */
export function* inSortedRuns(items: Iterable<Item>): Generator<Item> {
  const byKey = (one: Item, other: Item): number => (one.key < other.key ? -1 : 1);
  const run: Item[] = [];
  for (const item of items) if (run.push(item) === RUN) yield* run.splice(0).sort(byKey);
  yield* run.sort(byKey);
}
