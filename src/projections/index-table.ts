import type { Item } from '../store/store.js';
import { isSameData, type Fields } from '../values/plain-data.js';
import type { DerivedTable, Diff, Weight } from './derived-table.js';
import { countEntries, entriesOf, hasSameEntries, type Entry } from './entries.js';
import type { IndexLayout } from './index-definition.js';

/** An index: an entry for each key that a row has. */
export class IndexTable implements DerivedTable {
  readonly kind = 'index';
  readonly name: string;
  readonly spread = 'range';

  constructor(readonly layout: IndexLayout) {
    this.name = layout.name;
  }

  weigh(weight: Weight, row: Fields, rowBytes: number): void {
    const { copy } = this.layout;
    const count = countEntries(this.layout, row);
    weight.items += count;
    if (copy === 'keys') return;
    weight.bytes +=
      count * (copy === 'all' || count === 1 ? rowBytes : JSON.stringify(copy.map((field) => row[field])).length);
  }

  itemsOf(id: string, row: Fields | null): Item<Entry>[] {
    return entriesOf(this.layout, id, row);
  }

  diff(diff: Diff, id: string, before: Fields | null, after: Fields | null): void {
    if (before && after && hasSameEntries(this.layout, before, after)) return;
    const old = before && new Map(this.itemsOf(id, before).map(({ key, value }) => [key, value]));
    for (const entry of this.itemsOf(id, after)) {
      const previous = old?.get(entry.key);
      old?.delete(entry.key);
      if (!previous) diff.inserts.push(entry);
      else if (!isSameData(previous, entry.value)) diff.updates.push(entry);
    }
    for (const key of old?.keys() ?? []) diff.deletes.push(key);
  }

  rowIdOf(value: Fields): string {
    return String((value as Entry).id);
  }
}
