import { caseless } from '../../keys/caseless.js';
import { capKey, encodePart } from '../../keys/key-codec.js';
import type { Item } from '../../store/store.js';
import { fieldOf, isList, isSameData, setField, type Data, type Fields, type Scalar } from '../../values/plain-data.js';
import type { DerivedTable, Weight } from '../derived-table.js';
import { EntryTable } from '../entry-table.js';
import { Combinations } from '../paths/combinations.js';
import { NOTHING_COMPUTED, RowPath, type Computed } from '../paths/row-path.js';
import type { IndexLayout } from './index-definition.js';

export type Entry = {
  readonly id: string;
  /** As the row spells it: one value, or the parts of a composite key. */
  readonly key: Scalar | readonly Scalar[];
  readonly row?: Fields;
};

export function encodeParts(index: { readonly caseless?: boolean }, parts: readonly Scalar[]): string {
  let encoded = '';
  for (const part of parts) encoded += encodePart(index.caseless ? caseless(part) : part);
  return encoded;
}

/** The leading values as a key: the value itself, where it has one part. */
export function keyOf(values: readonly Scalar[], parts: number): Entry['key'] {
  return parts === 1 ? (values[0] ?? null) : values.slice(0, parts);
}

/** Names what a table holds under some leading parts of the key, as they are encoded. */
export function nameOfRange(table: string, start: string): string {
  return `${table} ${start}`;
}

/** Adds the name of each range that holds a key. */
export function nameRanges(names: Set<string>, table: string, key: string, parts: number): void {
  for (let [part, end] = [0, 0]; part <= parts; part++, end = key.indexOf(' ', end) + 1) {
    names.add(nameOfRange(table, key.slice(0, end)));
  }
}

/** Stands for the table in the names of changes to rows whose entries stay the same. Only a filter can see those. */
export function rowsBehind(index: string): string {
  return `${index}.rows`;
}

/** An index: an entry for each key that a row has. Whatever writes, checks or reads an index relies on this alone. */
export class IndexTable extends EntryTable {
  readonly name: string;
  override readonly traits: DerivedTable['traits'];
  private readonly combinations: Combinations;

  constructor(
    readonly layout: IndexLayout,
    computed: Computed = NOTHING_COMPUTED,
  ) {
    super();
    const { name, key, sort, where } = layout;
    const sorts = sort.map((path) => new RowPath(path, computed, key.includes(path) ? `sort ${path}` : path));
    this.name = name;
    // A lookup checks a bare entry against its row. So one too many does no harm, and one too few would.
    this.traits = { spread: 'range', reversed: 'often', leads: layout.copy === 'keys' };
    this.combinations = new Combinations(`index "${name}"`, key, sorts, where, computed);
  }

  /** At most how many entries a row has, found without making them. Throws for a value that no key can hold. */
  countEntries(row: Fields): number {
    return this.combinations.count(row);
  }

  weigh(weight: Weight, row: Fields, rowBytes: number): void {
    const { copy } = this.layout;
    const count = this.combinations.count(row);
    weight.items += count;
    if (copy === 'keys') return;
    weight.bytes +=
      count * (copy === 'all' || count <= 1 ? rowBytes : JSON.stringify(copy.map((field) => row[field])).length);
  }

  itemsOf(id: string, row: Fields | null): Item<Entry>[] {
    if (row === null) return [];
    const entries: Item<Entry>[] = [];
    const end = encodePart(id);
    let copied: Fields | undefined;
    let seen: Set<string> | undefined;
    this.combinations.forEach(row, (values) => {
      const stored = capKey(encodeParts(this.layout, values) + end);
      if (entries[0] && (seen ??= new Set([entries[0].key])).size === seen.add(stored).size) return;
      const key = keyOf(values, this.layout.key.length);
      copied ??= this.copyOf(row);
      entries.push({ key: stored, value: copied ? { id, key, row: copied } : { id, key } });
    });
    return entries;
  }

  override nameChanges(names: Set<string>, before: Fields | null, after: Fields | null): void {
    const { name, key, copy } = this.layout;
    const isSame = before && after && this.areSame(before, after);
    // Without a copy in the entry, every lookup reads the row itself.
    const table = isSame && copy !== 'keys' ? rowsBehind(name) : name;
    for (const row of isSame ? [after] : [before, after]) {
      if (!row) continue;
      this.combinations.forEach(row, (values) =>
        nameRanges(names, table, encodeParts(this.layout, values.slice(0, key.length)), key.length),
      );
    }
  }

  areSame(before: Fields, after: Fields): boolean {
    const { key, sort, copy } = this.layout;
    if (!this.combinations.areSame(before, after)) return false;
    if (typeof copy === 'string') return copy === 'keys' || isSameData(before, after);
    const isSame = (field: string): boolean => isSameData(fieldOf(before, field), fieldOf(after, field));
    // The copy also has the key's own fields, and tells a missing one from null, which a key does not.
    return copy.every(isSame) && key.every(isSame) && sort.every(isSame);
  }

  private copyOf(row: Fields): Fields | undefined {
    const { key, sort, copy } = this.layout;
    if (typeof copy === 'string') return copy === 'all' ? row : undefined;
    const copied: Record<string, Data> = {};
    for (const [field, value] of Object.entries(row)) {
      const isScalarPart = !isList(value) && (key.includes(field) || sort.includes(field));
      if (isScalarPart || copy.includes(field)) setField(copied, field, value);
    }
    return copied;
  }
}
