import { encodePart } from '../../keys/key-codec.js';
import { compareKeys } from '../../keys/key-range.js';
import { isScalar, type Data, type Fields, type Scalar } from '../../values/plain-data.js';
import { RowPath, type Computed, type Picks } from './row-path.js';

/** One entry of a `where`, as plain data. */
export type Condition = { readonly field: string } & (
  | { readonly value: Scalar }
  | { readonly in: readonly Scalar[] }
  | { readonly all: readonly Scalar[] }
  | { readonly not: Scalar }
  | { readonly from?: Scalar; readonly to?: Scalar }
);

/** A condition, ready to be put to rows. */
export interface Filter {
  readonly path: RowPath;
  /** Without `picks`, every element of an array counts. */
  readonly holds: (row: Fields, picks?: Picks) => boolean;
}

export function filterOf(condition: Condition, computed: Computed): Filter {
  const path = new RowPath(condition.field, computed);
  const hasSome = (row: Fields, picks: Picks | undefined, matches: (value: Data) => boolean): boolean => {
    const only = path.onlyValueIn(row);
    if (only !== undefined) return matches(only);
    let found = false;
    path.forEachIn(row, picks ?? new Map<never, never>(), (value) => (found ||= matches(value)));
    return found;
  };
  if ('all' in condition) {
    const holds = (row: Fields): boolean => {
      const missing = new Set(condition.all.map(identityOf));
      return (
        missing.size === 0 || hasSome(row, undefined, (value) => missing.delete(identityOf(value)) && !missing.size)
      );
    };
    return { path, holds };
  }
  const matches = matcherOf(condition);
  if ('not' in condition) return { path, holds: (row, picks) => !hasSome(row, picks, matches) };
  // A plain value asks whether a top-level list has it, so that an index on tags can find the tags beside one.
  const picksElements = (row: Fields): boolean => !('value' in condition) || !path.isTopLevelIn(row);
  return { path, holds: (row, picks) => hasSome(row, picksElements(row) ? picks : undefined, matches) };
}

/** The same for two conditions only if they mean the same. */
export function describeCondition({ field, ...operands }: Condition): unknown[] {
  if ('value' in operands) return [field, encodePart(operands.value)];
  return [field, ...Object.entries(operands).map(([operator, values]) => [operator, [values].flat().map(encodePart)])];
}

function matcherOf(condition: Exclude<Condition, { all: unknown }>): (value: Data) => boolean {
  if ('value' in condition || 'not' in condition || 'in' in condition) {
    const values = 'in' in condition ? condition.in : ['not' in condition ? condition.not : condition.value];
    const wanted = new Set(values.map(identityOf));
    return (value) => wanted.has(identityOf(value));
  }
  const { from, to } = condition;
  return (value) => (from === undefined || orderOf(value, from) >= 0) && (to === undefined || orderOf(value, to) < 0);
}

/** A set tells dates apart by identity. No row holds a bigint, so one can stand for a date's time. */
function identityOf(value: Data): unknown {
  return value instanceof Date && isScalar(value) ? BigInt(value.getTime()) : value;
}

/** As keys sort. `NaN` for values of different types, so that such a value is within no range. */
function orderOf(value: Data, bound: Scalar): number {
  if (value === null || !isScalar(value) || typeof value !== typeof bound) return NaN;
  return typeof value === 'string' ? compareKeys(value, bound as string) : Number(value) - Number(bound);
}
