import { toUnits } from './exact-decimals.js';
import { compare, compareLists, inCaseOf, type Value } from './plain-model.js';

// What paths, conditions, indexes and totals mean, said with nested loops. It shares no code with the library.

export type Tree = Value | undefined | Tree[] | Branch;
export type Branch = { [field: string]: Tree };
export type Operators = { in?: Value[]; all?: Value[]; not?: Value; from?: Value; to?: Value };
export type Where = Record<string, Value | Operators>;

export interface Index {
  key: string[];
  sort?: string[];
  where: Where;
  copy?: 'all' | string[];
  caseless: boolean;
}

export interface Totals {
  key: string[];
  sum: string[];
  where: Where;
}

export interface JoinedRow {
  id: string;
  row: Branch;
  computed: Branch;
}

/** A row in which some arrays have been replaced by one element each. `chosen` says which, by the array's path. */
interface Unwound {
  tree: Tree;
  chosen: Record<string, number>;
}

const isBranch = (tree: unknown): tree is Branch =>
  typeof tree === 'object' && tree !== null && !Array.isArray(tree) && !(tree instanceof Date);

function valuesAt(tree: Tree, path: string): Value[] {
  const step = (trees: Tree[], field: string) => trees.flatMap((each) => (isBranch(each) ? each[field] : null) ?? null);
  return path.split('.').reduce(step, [tree]) as Value[];
}

/** One copy for each element of each array on a path. An array with nothing to choose stays as it is. */
function unwind({ tree, chosen }: Unwound, [field, ...rest]: string[], before = ''): Unwound[] {
  if (field === undefined || !isBranch(tree)) return [{ tree, chosen }];
  const [part, path] = [tree[field], `${before}${field}.`];
  const elements = (Array.isArray(part) ? part : [])
    .map((element, at) => ({ tree: element, chosen: { ...chosen, [path]: at } }))
    .filter((element) => element.tree !== null || rest.length > 0);
  return (elements.length > 0 ? elements : [{ tree: part, chosen }])
    .flatMap((element) => unwind(element, rest, path))
    .map((inner) => ({ tree: { ...tree, [field]: inner.tree }, chosen: inner.chosen }));
}

export const isWithin = (value: Value, { from, to }: Operators) =>
  (from === undefined || compare(value, from) >= 0) && (to === undefined || compare(value, to) < 0);

function holds(path: string, condition: Where[string], unwound: Tree, whole: Tree): boolean {
  const has = (tree: Tree, wanted: Value) => valuesAt(tree, path).some((value) => compare(value, wanted) === 0);
  if (!isBranch(condition)) return has(path.includes('.') ? unwound : whole, condition as Value);
  const { in: oneOf, all = [], not, from, to } = condition as Operators;
  const isInRange = (value: Value) => value !== null && isWithin(value, { from, to });
  return (
    all.every((wanted) => has(whole, wanted)) &&
    (oneOf === undefined || oneOf.some((wanted) => has(unwound, wanted))) &&
    (not === undefined || !has(unwound, not)) &&
    ((from ?? to) === undefined || valuesAt(unwound, path).some(isInRange))
  );
}

function combinationsOf({ row, computed }: JoinedRow, key: string[], further: string[], wheres: Where[]) {
  const whole = { ...row, ...computed };
  const paths = [...key, ...further];
  return paths
    .reduce<Unwound[]>(
      (all, path) => all.flatMap((each) => unwind(each, path.split('.'))),
      [{ tree: whole, chosen: {} }],
    )
    .filter(({ tree }) => wheres.flatMap(Object.entries).every(([path, wanted]) => holds(path, wanted, tree, whole)))
    .map(({ tree, chosen }) => ({ chosen, values: paths.map((path) => valuesAt(tree, path)[0] ?? null) }))
    .filter(({ values }) => !values.slice(0, key.length).includes(null));
}

/** In the index's order. `parts` are the key's, then the sort's. */
export function entriesOf(index: Index, rows: JoinedRow[], where: Where = {}) {
  const { key, sort = [], copy = 'all' } = index;
  const isCopied = ([field, value]: [string, Tree]) =>
    copy === 'all' || copy.includes(field) || ([...key, ...sort].includes(field) && !Array.isArray(value));
  const entries = new Map<string, { id: string; row: Branch; parts: Value[] }>();
  for (const joined of rows) {
    const row = Object.fromEntries(Object.entries(joined.row).filter(isCopied));
    for (const { values } of combinationsOf(joined, key, sort, [index.where, where])) {
      const parts = values.map((value) => inCaseOf({ key, caseless: index.caseless }, value));
      entries.set(JSON.stringify([parts, joined.id]), { id: joined.id, row, parts });
    }
  }
  return [...entries.values()].sort((one, other) => compareLists([...one.parts, one.id], [...other.parts, other.id]));
}

/** In the order of their keys. */
export function groupsOf({ key, sum, where }: Totals, rows: JoinedRow[]) {
  const found = rows.flatMap((row) =>
    combinationsOf(row, key, sum, [where]).map((each) => ({
      ...each,
      id: row.id,
      parts: each.values.slice(0, key.length),
    })),
  );
  const keys = [...new Map(found.map(({ parts }) => [JSON.stringify(parts), parts])).values()];
  return keys.sort(compareLists).map((parts) => {
    const members = found.filter((each) => compareLists(each.parts, parts) === 0);
    const unitsOf = (path: string, at: number) => {
      // An amount adds once, in however many combinations it stands.
      const amounts = new Map<string, bigint>();
      for (const { id, chosen, values } of members) {
        const place = Object.entries(chosen).filter(([array]) => `${path}.`.startsWith(array));
        amounts.set(JSON.stringify([id, place]), toUnits(Number(values[key.length + at])));
      }
      return [...amounts.values()].reduce((total, amount) => total + amount);
    };
    const units = Object.fromEntries(sum.map((path, at) => [path, unitsOf(path, at)]));
    return { parts, count: new Set(members.map(({ id }) => id)).size, units };
  });
}
