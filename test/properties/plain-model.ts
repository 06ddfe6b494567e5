// What an index must hold, said with a plain filter and sort. It shares no code with the library.

export type Value = null | boolean | number | Date | string;
export type Row = Record<string, Value | Value[] | undefined>;

export interface PlainIndex {
  key: string | readonly string[];
  sort?: string | readonly string[];
  where?: Record<string, Value>;
  copy?: 'all' | readonly string[];
  caseless?: boolean;
}

export interface PlainEntry {
  id: string;
  row: Row;
  /** The key's parts, then the sort's. */
  parts: Value[];
}

const kindOf = (value: Value) =>
  value === null ? 0 : value instanceof Date ? 3 : { boolean: 1, number: 2, string: 4 }[typeof value as 'string'];
const codePoints = (text: string) => Array.from(text, (character) => character.codePointAt(0)!);

/** Null, booleans, numbers, dates, then strings by code point. */
export function compare(one: Value, other: Value): number {
  if (kindOf(one) !== kindOf(other)) return Math.sign(kindOf(one) - kindOf(other));
  if (typeof one === 'string') return compareLists(codePoints(one), codePoints(other as string));
  return Number(one) < Number(other) ? -1 : Number(one) > Number(other) ? 1 : 0;
}

export function compareLists(one: Value[], other: Value[]): number {
  for (let at = 0; at < Math.min(one.length, other.length); at++) {
    const order = compare(one[at]!, other[at]!);
    if (order !== 0) return order;
  }
  return Math.sign(one.length - other.length);
}

/** Right for the few texts that the properties use. */
export const inCaseOf = (index: PlainIndex, value: Value) =>
  index.caseless && typeof value === 'string' ? value.toUpperCase().toLowerCase() : value;

export function plainIndex(index: PlainIndex, rows: Map<string, Row>): PlainEntry[] {
  const [key, sort] = [[index.key].flat(), [index.sort ?? []].flat()];
  const matches = (row: Row) =>
    Object.entries(index.where ?? {}).every(([field, wanted]) => [row[field] ?? null].flat().includes(wanted));
  const valuesOf = (row: Row, field: string) => {
    const values = [row[field] ?? []].flat().map((value) => inCaseOf(index, value));
    return values.length === 0 && sort.includes(field) ? [null] : [...new Set(values)];
  };
  const combinationsOf = (row: Row) =>
    [...key, ...sort].reduce<Value[][]>(
      (starts, field) => starts.flatMap((start) => valuesOf(row, field).map((value) => [...start, value])),
      [[]],
    );
  const copyOf = (row: Row) => {
    const { copy = 'all' } = index;
    const isCopied = (field: string) =>
      copy === 'all' || copy.includes(field) || ([...key, ...sort].includes(field) && !Array.isArray(row[field]));
    return Object.fromEntries(Object.entries(row).filter(([field]) => isCopied(field)));
  };
  return [...rows]
    .filter(([, row]) => matches(row))
    .flatMap(([id, row]) => combinationsOf(row).map((parts) => ({ id, row: copyOf(row), parts })))
    .sort((one, other) => compareLists([...one.parts, one.id], [...other.parts, other.id]));
}
