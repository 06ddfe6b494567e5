import { caseless } from '../keys/caseless.js';
import { capKey, encodePart } from '../keys/key-codec.js';
import type { Item } from '../store/store.js';
import {
  fieldOf,
  isList,
  isSameData,
  isScalar,
  kindOf,
  listOf,
  setField,
  type Data,
  type Fields,
  type Scalar,
} from '../values/plain-data.js';
import type { IndexLayout } from './index-definition.js';

export type Entry = {
  readonly id: string;
  /** As the row spells it: one value, or the parts of a composite key. */
  readonly key: Scalar | readonly Scalar[];
  readonly row?: Fields;
};

/** The entries that a row has in an index. Whatever writes, checks or reads an index relies on this alone. */
export function entriesOf(index: IndexLayout, id: string, row: Fields | null): Item<Entry>[] {
  if (row === null || !isIndexed(index, row)) return [];
  const entries: Item<Entry>[] = [];
  const copied = copyOf(index, row);
  const parts: string[] = [];
  const values: Scalar[] = [];
  // Goes through each combination of the fields' values, from one field on.
  const combine = (at: number): void => {
    const field = at < index.key.length ? index.key[at] : index.sort[at - index.key.length];
    if (field === undefined) {
      const key = index.key.length === 1 ? (values[0] ?? null) : values.slice(0, index.key.length);
      parts[at] ??= encodePart(id);
      entries.push({ key: capKey(parts.join('')), value: copied ? { id, key, row: copied } : { id, key } });
      return;
    }
    for (const [part, value] of partsOf(index, row, field)) {
      values[at] = value;
      parts[at] = part;
      combine(at + 1);
    }
  };
  combine(0);
  return entries;
}

export function encodeIndexPart(index: Pick<IndexLayout, 'caseless'>, value: Scalar): string {
  return encodePart(index.caseless ? caseless(value) : value);
}

/** At most how many entries a row has, found without making them. Throws for a value that no key can hold. */
export function countEntries(index: IndexLayout, row: Fields): number {
  let count = 1;
  for (const field of index.key) count *= countValues(index, row, field);
  for (const field of index.sort) count *= countValues(index, row, field);
  return count > 1 && !isIndexed(index, row) ? 0 : count;
}

/** Whether two versions of a row surely have the same entries. */
export function hasSameEntries(index: IndexLayout, before: Fields, after: Fields): boolean {
  return (
    areSame(index.key, before, after) &&
    areSame(index.sort, before, after) &&
    (index.where.length === 0 || isIndexed(index, before) === isIndexed(index, after)) &&
    (index.copy === 'keys' || (index.copy === 'all' ? isSameData(before, after) : areSame(index.copy, before, after)))
  );
}

function areSame(fields: readonly string[], before: Fields, after: Fields): boolean {
  for (const field of fields) if (!isSameData(fieldOf(before, field), fieldOf(after, field))) return false;
  return true;
}

function countValues(index: IndexLayout, row: Fields, field: string): number {
  const value = fieldOf(row, field) ?? null;
  if (isScalar(value)) return 1;
  const values = listOf(value);
  const unfit = values.find((element) => !isScalar(element));
  if (unfit === undefined) return Math.max(values.length, 1);
  throw new TypeError(`"${field}" holds ${kindOf(unfit)}, which index "${index.name}" cannot use in a key`);
}

function isIndexed(index: IndexLayout, row: Fields): boolean {
  return index.where.every(({ field, value }) =>
    listOf(fieldOf(row, field) ?? null).some((element) => isSameData(element, value)),
  );
}

/** A field's distinct encodings, each with its first value. Without any, a key has no entry, and a sort goes first. */
function partsOf(index: IndexLayout, row: Fields, field: string): [part: string, value: Scalar][] {
  const value = fieldOf(row, field) ?? null;
  if (value !== null && isScalar(value)) return [[encodeIndexPart(index, value), value]];
  const distinct = new Map<string, Scalar>();
  for (const element of listOf(value)) {
    if (element === null || !isScalar(element)) continue;
    const part = encodeIndexPart(index, element);
    if (!distinct.has(part)) distinct.set(part, element);
  }
  return distinct.size > 0 || index.key.includes(field) ? [...distinct] : [[encodePart(null), null]];
}

function copyOf(index: IndexLayout, row: Fields): Fields | undefined {
  if (index.copy === 'keys') return undefined;
  if (index.copy === 'all') return row;
  const copied: Record<string, Data> = {};
  for (const [field, value] of Object.entries(row)) {
    const isScalarPart = !isList(value) && (index.key.includes(field) || index.sort.includes(field));
    if (isScalarPart || index.copy.includes(field)) setField(copied, field, value);
  }
  return copied;
}
