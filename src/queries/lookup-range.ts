import { IndexTableError } from '../errors.js';
import { caseless } from '../keys/caseless.js';
import { encodePart, encodePrefix, keepBytes, KEPT_KEY_BYTES, ORDERED_BYTES } from '../keys/key-codec.js';
import { overlap, startingWith } from '../keys/key-range.js';
import { encodeParts } from '../projections/indexes/index-table.js';
import { misfitOf, type KeyType } from '../schemas/json-schema.js';
import type { KeyRange } from '../store/store.js';
import { isList, isScalar, kindOf, type Scalar } from '../values/plain-data.js';
import type { Bounds } from './query-types.js';

/** The layout of an index or, without `sort`, of totals. */
export interface Keyed {
  readonly name: string;
  readonly key: readonly string[];
  readonly sort?: readonly string[];
  readonly caseless?: boolean;
}

export interface KeyedDefinition {
  readonly layout: Keyed;
  readonly partTypes: readonly (readonly KeyType[])[];
}

/** The parts of a key as a user gives it: one value, or an array of the leading ones. */
export function partsOfKey(index: Keyed, key: unknown): readonly Scalar[] {
  const parts = isList(key) ? key : [key];
  if (parts.length > index.key.length)
    throw invalid(index, `its key has ${index.key.length} parts, not ${parts.length}`);
  if (parts.every(isScalar)) return parts;
  throw invalid(
    index,
    `a key is made of strings, numbers, booleans and dates, not ${kindOf(parts.find((part) => !isScalar(part)))}`,
  );
}

/** A value of another type than its field's sorts before or after every entry, so it would find none or all. */
export function checkTypes(
  { layout, partTypes }: KeyedDefinition,
  parts: readonly Scalar[],
  { from, to, prefix }: Bounds,
): void {
  const check = (value: Scalar | undefined, at: number): void => {
    const field = layout.key[at] ?? layout.sort?.[at - layout.key.length] ?? '';
    const misfit = value !== undefined && misfitOf(field, partTypes[at] ?? [], value);
    if (misfit) throw invalid(layout, misfit);
  };
  parts.forEach(check);
  check(from, parts.length);
  check(to, parts.length);
  check(prefix, parts.length);
}

/** The entries under some leading parts of the key, within bounds on the next part. */
export function lookupRange(index: Keyed, parts: readonly Scalar[], { from, to, prefix }: Bounds): KeyRange {
  const start = encodeParts(index, parts);
  let range = startingWith(checkLength(index, start));
  if (from === undefined && to === undefined && prefix === undefined) return range;

  if (parts.length >= index.key.length + (index.sort?.length ?? 0)) {
    throw invalid(index, '"from", "to" and "prefix" bound the next part of the key or sort, and there is none');
  }
  const ordered = <Part extends Scalar>(part: Part): Part | string => {
    const bound = index.caseless ? caseless(part) : part;
    if (typeof bound !== 'string' || keepBytes(bound, ORDERED_BYTES) === bound) return bound;
    throw invalid(index, `a bound or prefix may have at most ${ORDERED_BYTES} bytes`);
  };
  if (from !== undefined) range = { ...range, from: checkLength(index, start + encodePart(ordered(from))) };
  if (to !== undefined) range = { ...range, to: checkLength(index, start + encodePart(ordered(to))) };
  if (prefix === undefined) return range;
  return overlap(range, startingWith(checkLength(index, start + encodePrefix(ordered(prefix)))));
}

function checkLength(index: Keyed, encoded: string): string {
  if (keepBytes(encoded, KEPT_KEY_BYTES) === encoded) return encoded;
  throw invalid(index, `the parts of a key may come to at most ${KEPT_KEY_BYTES} bytes in all`);
}

export function invalid(index: Keyed, problem: string): IndexTableError {
  return new IndexTableError('invalid-input', `${index.sort ? 'Index' : 'Totals'} "${index.name}": ${problem}`);
}
