import type { KeyRange } from '../store/store.js';
import type { Scalar } from '../values/plain-data.js';
import { AFTER_ALL, encodeKey } from './key-codec.js';

export const EVERY_KEY: KeyRange = { from: '', to: AFTER_ALL };

/** The keys that begin with some encoded text. */
export function startingWith(start: string): KeyRange {
  return { from: start, to: start.endsWith(' ') ? `${start.slice(0, -1)}!` : start + AFTER_ALL };
}

/** The keys whose leading parts are these. */
export function under(...parts: readonly Scalar[]): KeyRange {
  return startingWith(encodeKey(...parts));
}

/** What is left of a range once a scan has passed `key`. */
export function beyond(range: KeyRange, key: string, reverse = false): KeyRange {
  return reverse ? { from: range.from, to: key } : { from: `${key}\u0001`, to: range.to };
}

export function overlap(one: KeyRange, other: KeyRange): KeyRange {
  return {
    from: compareKeys(one.from, other.from) > 0 ? one.from : other.from,
    to: compareKeys(one.to, other.to) < 0 ? one.to : other.to,
  };
}

export function isWithin(range: KeyRange, key: string): boolean {
  return compareKeys(range.from, key) <= 0 && compareKeys(key, range.to) < 0;
}

/** The stores' order. `<` compares UTF-16, which puts emoji before U+E000 to U+FFFF. */
export function compareKeys(one: string, other: string): number {
  const length = Math.min(one.length, other.length);
  let at = 0;
  while (at < length && one.charCodeAt(at) === other.charCodeAt(at)) at++;
  return Math.sign((one.codePointAt(at) ?? -1) - (other.codePointAt(at) ?? -1));
}

/** Nearly the stores' order, and quicker. They take writes fastest when sorted so. */
export function byKey(one: { readonly key: string }, other: { readonly key: string }): number {
  return one.key < other.key ? -1 : 1;
}
