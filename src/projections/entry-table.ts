import type { Item } from '../store/store.js';
import { isSameData, type Fields } from '../values/plain-data.js';
import { emptyDiff, type DerivedTable, type Diff, type Draft, type Weight } from './derived-table.js';

/** A derived table in which each item comes from one row, and has that row's `id`. */
export abstract class EntryTable implements DerivedTable {
  abstract readonly name: string;
  readonly traits: DerivedTable['traits'] = { spread: 'range' };

  abstract weigh(weight: Weight, row: Fields, rowBytes: number): void;

  abstract itemsOf(id: string, row: Fields | null): Item[];

  abstract areSame(before: Fields, after: Fields): boolean;

  nameChanges(_names: Set<string>, _before: Fields | null, _after: Fields | null): void {}

  draft(): Draft {
    const diff = emptyDiff();
    return {
      get size() {
        return diff.inserts.length + diff.updates.length + diff.deletes.length;
      },
      change: (id, before, after) => this.diff(diff, id, before, after),
      toDiff: () => Promise.resolve(diff),
    };
  }

  /** Adds the writes that take it from one version of a row to another. */
  diff(diff: Diff, id: string, before: Fields | null, after: Fields | null): void {
    if (before && after && this.areSame(before, after)) return;
    const old = before && new Map(this.itemsOf(id, before).map(({ key, value }) => [key, value]));
    for (const item of this.itemsOf(id, after)) {
      const previous = old?.get(item.key);
      old?.delete(item.key);
      if (!previous) diff.inserts.push(item);
      else if (!isSameData(previous, item.value)) diff.updates.push(item);
    }
    if (old) for (const key of old.keys()) diff.deletes.push(key);
  }
}
