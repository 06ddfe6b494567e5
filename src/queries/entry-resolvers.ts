import { encodeText } from '../keys/key-codec.js';
import { compareKeys, isWithin } from '../keys/key-range.js';
import { IndexTable, type Entry } from '../projections/indexes/index-table.js';
import { filterOf, type Condition } from '../projections/paths/conditions.js';
import { RowPath, type Computed } from '../projections/paths/row-path.js';
import { rowOf } from '../projections/row-state.js';
import type { Item, KeyRange } from '../store/store.js';
import type { GenerationTables, StoredIndex } from '../tables/generation-tables.js';
import type { Fields } from '../values/plain-data.js';
import type { Found } from './query-types.js';

/** Turns entries into a page's items. One that gives nothing is left out. */
export interface Resolver<Result> {
  /** 2, where it reads each entry's row. */
  readonly hops: 1 | 2;
  /** Whether it may leave out any number of entries. */
  readonly isFiltering: boolean;
  resolve(entries: readonly Item<Entry>[]): (Result | undefined)[] | Promise<(Result | undefined)[]>;
}

/** What a query keeps of the entries in its range. */
export interface Narrowing {
  readonly where: readonly Condition[];
  readonly computed: Computed;
  /** The query's whole range, whatever its cursor. A row is given at its first entry there, so pages need no memory. */
  readonly distinct?: { readonly range: KeyRange; readonly reverse: boolean };
}

export function toIds(tables: GenerationTables, index: StoredIndex, narrowing?: Narrowing): Resolver<string> {
  if (!narrowing) return { hops: 1, isFiltering: false, resolve: (entries) => entries.map(({ value }) => value.id) };
  const rows = toRows(tables, index, narrowing);
  return { ...rows, resolve: async (entries) => (await rows.resolve(entries)).map((found) => found?.id) };
}

export function toRows(tables: GenerationTables, index: StoredIndex, narrowing?: Narrowing): Resolver<Found<Fields>> {
  const isFiltering = narrowing !== undefined;
  const passes = copyFilterOf(index.derived, narrowing);
  if (passes) {
    const resolve = (entries: readonly Item<Entry>[]): (Found<Fields> | undefined)[] =>
      entries.map(({ value: { id, row } }) => (row && passes(row) ? { id, row } : undefined));
    return { hops: 1, isFiltering, resolve };
  }

  // An entry is only a hint. One that its row no longer gives is dropped.
  const entriesOf = entryFinderOf(index.derived, narrowing);
  const resolve = (
    entries: readonly Item<Entry>[],
    rows: readonly (Fields | null)[],
  ): (Found<Fields> | undefined)[] => {
    const manyByRow = new Map<string, Map<string, Item<Entry>>>();
    return entries.map(({ key, value: { id } }, at) => {
      const row = rows[at];
      if (!row) return undefined;
      const given = manyByRow.has(id) ? [] : entriesOf(id, row);
      if (given.length > 1) manyByRow.set(id, new Map(given.map((each) => [each.key, each])));
      const entry = given.length === 1 ? given[0] : manyByRow.get(id)?.get(key);
      return entry?.key === key ? { id, row: entry.value.row ?? row } : undefined;
    });
  };
  if (index.derived.layout.copy === 'all') {
    return {
      hops: 1,
      isFiltering,
      resolve: (entries) =>
        resolve(
          entries,
          entries.map(({ value }) => value.row ?? null),
        ),
    };
  }
  return {
    hops: 2,
    isFiltering,
    resolve: async (entries) => {
      const stored = await tables.rows.getMany(entries.map(({ value }) => encodeText(String(value.id))));
      return resolve(entries, stored.map(rowOf));
    },
  };
}

/** Gives a row's entries that the query keeps. Its conditions pick elements just as the index's own do. */
function entryFinderOf(
  index: IndexTable,
  narrowing: Narrowing | undefined,
): (id: string, row: Fields) => Item<Entry>[] {
  const { layout } = index;
  const { where = [], computed, distinct } = narrowing ?? {};
  const table = where.length > 0 ? new IndexTable({ ...layout, where: [...layout.where, ...where] }, computed) : index;
  if (!distinct) return (id, row) => table.itemsOf(id, row);
  return (id, row) => {
    const within = table.itemsOf(id, row).filter(({ key }) => isWithin(distinct.range, key));
    within.sort((one, other) => compareKeys(one.key, other.key));
    return distinct.reverse ? within.slice(-1) : within.slice(0, 1);
  };
}

/** Nothing, unless what an entry copies is enough to tell whether the query keeps it. */
function copyFilterOf(
  { layout }: IndexTable,
  narrowing: Narrowing | undefined,
): ((copy: Fields) => boolean) | undefined {
  const { copy, key, sort } = layout;
  if (copy === 'keys') return undefined;
  if (!narrowing) return () => true;
  const keyed = [...key, ...sort].map((path) => new RowPath(path).first);
  const filters = narrowing.where.map((condition) => filterOf(condition, narrowing.computed));
  const isCopied = ({ first, text }: RowPath): boolean =>
    copy.includes(first) && first === text && !keyed.includes(first);
  if (narrowing.distinct || copy === 'all' || !filters.every(({ path }) => isCopied(path))) return undefined;
  return (row) => filters.every(({ holds }) => holds(row));
}
