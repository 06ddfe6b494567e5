import { createHash } from 'node:crypto';
import type { KeyRange } from '../../store.js';
import type { Query } from '../service/service.js';

// The service forbids some characters in a row key, limits its length, and sorts by UTF-16 unit and upwards only.
// An item's row key sorts as its key does, and its mirror's the other way. docs/reference/stored-format.md has examples.

const ITEM = 'item:';
const MIRROR = 'mirror:';

/** Of a longer key, the rest becomes a hash. Keys that share this much are sorted in memory. */
const KEPT_UNITS = 440;
const HASH_UNITS = 32;
const ABOVE_EVERY_HASH = 'g';

/** A mirror has each unit taken from this one, the last before the surrogates. */
const TOP = 0xd7ff;
/** The unit after it still gives a mirrored one that the service takes. */
const LAST_PLAIN = 0xd75e;
/** Azurite takes one in a request for the end of a line, so neither a row key nor its mirror may have any. */
const LINE_SEPARATORS = [0x2028, 0x2029];
/** Also `%` and `+`, which the service allows, but is reported to misread in a URL. */
const AWKWARD = /[^!"$&-*,-.0->@-[\]-z]/gu;

export function rowKeyOf(key: string, prefix = ITEM): string {
  const kept = keptOf(key);
  return prefix + kept + hashIfCut(kept, key);
}

export function mirrorKeyOf(key: string): string {
  const kept = keptOf(key);
  return MIRROR + mirrored(kept) + hashIfCut(kept, key);
}

/** Covers the range. Where a bound was cut, it also covers some keys beside it. */
export function rowKeysOf({ from, to }: KeyRange, reverse = false): Query['rowKeys'] {
  const [low, high] = [keptOf(from), keptOf(to)];
  if (reverse) return { gt: MIRROR + mirrored(high), lt: MIRROR + mirrored(low) + ABOVE_EVERY_HASH };
  return { ge: ITEM + low, lt: ITEM + high + (high.length === KEPT_UNITS ? ABOVE_EVERY_HASH : '') };
}

/** Whether only their hashes tell them apart, so that their order says nothing of their keys'. */
export function areCutAlike(one: string, other: string): boolean {
  return isCut(one) && one.slice(0, -HASH_UNITS) === other.slice(0, -HASH_UNITS);
}

function isCut(rowKey: string): boolean {
  return rowKey.length > KEPT_UNITS + HASH_UNITS;
}

function keptOf(key: string): string {
  return key.replace(AWKWARD, escapeCharacter).slice(0, KEPT_UNITS);
}

function hashIfCut(kept: string, key: string): string {
  return kept.length < KEPT_UNITS ? '' : createHash('sha256').update(key).digest('hex').slice(0, HASH_UNITS);
}

/** Each escape sorts in its character's place. None starts with `~`, so a neighbour and `~` follows all that starts with the neighbour. */
function escapeCharacter(character: string): string {
  const code = character.codePointAt(0) ?? 0;
  const hex = (digits: number): string => code.toString(16).padStart(digits, '0');
  if (code <= 0x20) return code === 0x20 ? ' |' : ` ${hex(2)}`;
  if (code < 0x7b) return `${String.fromCharCode(code - 1)}~`;
  if (code < 0xa0) return `|${hex(2)}`;
  if (LINE_SEPARATORS.includes(code) || LINE_SEPARATORS.includes(TOP - code)) {
    return `|${String.fromCharCode(code - (code % 2) - 1)}~${hex(4)}`;
  }
  return code <= LAST_PLAIN ? `|${character}` : `|${String.fromCharCode(LAST_PLAIN + 1)}${hex(6)}`;
}

/** It ends in the highest unit, so that a key comes after the keys that start with it. */
function mirrored(kept: string): string {
  let mirror = '';
  for (let at = 0; at < kept.length; at++) mirror += String.fromCharCode(TOP - kept.charCodeAt(at));
  return mirror + String.fromCharCode(TOP);
}
