import { isSameData, type Fields } from '../data/plain-data.js';
import type { Item } from '../store/store.js';
import { entriesOf, hasSameEntries } from './entries.js';
import type { IndexLayout } from './index-definition.js';

export interface Diff {
  readonly inserts: Item[];
  readonly updates: Item[];
  readonly deletes: string[];
}

export function emptyDiff(): Diff {
  return { inserts: [], updates: [], deletes: [] };
}

/** Adds the writes that take an index from one version of a row to another. */
export function diffEntries(
  diff: Diff,
  index: IndexLayout,
  id: string,
  before: Fields | null,
  after: Fields | null,
): void {
  if (before === null) {
    for (const entry of entriesOf(index, id, after)) diff.inserts.push(entry);
    return;
  }
  if (after !== null && hasSameEntries(index, before, after)) return;
  const old = new Map(entriesOf(index, id, before).map(({ key, value }) => [key, value]));
  for (const entry of entriesOf(index, id, after)) {
    const previous = old.get(entry.key);
    old.delete(entry.key);
    if (!previous) diff.inserts.push(entry);
    else if (!isSameData(previous, entry.value)) diff.updates.push(entry);
  }
  for (const key of old.keys()) diff.deletes.push(key);
}
