import type { Item } from '../store/store.js';
import { isSameData, type Fields } from '../values/plain-data.js';
import type { DerivedTable, Diff, Weight } from './derived-table.js';
import { countEntries, entriesOf, hasSameEntries, type Entry } from './entries.js';
import type { IndexLayout } from './index-definition.js';

/** Names the entries under some leading parts of the key, as they are encoded. */
export function nameOfEntries({ name }: IndexLayout, start: string): string {
  return `${name} ${start}`;
}

/** An index: an entry for each key that a row has. */
export class IndexTable implements DerivedTable {
  readonly kind = 'index';
  readonly name: string;
  readonly spread = 'range';
  private readonly keysAlone: IndexLayout;

  constructor(readonly layout: IndexLayout) {
    this.name = layout.name;
    this.keysAlone = { ...layout, sort: [], copy: 'keys' };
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

  nameChanges(names: Set<string>, before: Fields | null, after: Fields | null): void {
    const { layout } = this;
    const isSame = before && after && hasSameEntries(layout, before, after);
    // Without a copy in the entry, a lookup reads the row itself.
    if (isSame && layout.copy !== 'keys') return;
    for (const row of isSame ? [after] : [before, after]) {
      for (const { key } of entriesOf(this.keysAlone, '', row)) {
        for (let [parts, end] = [0, 0]; parts <= layout.key.length; parts++, end = key.indexOf(' ', end) + 1) {
          names.add(nameOfEntries(layout, key.slice(0, end)));
        }
      }
    }
  }

  rowIdOf(value: Fields): string {
    return String((value as Entry).id);
  }
}
