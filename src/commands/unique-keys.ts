import { IndexTableError, messageOf } from '../errors.js';
import { digest } from '../keys/key-codec.js';
import { limits } from '../limits.js';
import { CLAIMS } from '../log/amendments/mentions.js';
import type { Entry, IndexTable } from '../projections/indexes/index-table.js';
import type { Fields } from '../values/plain-data.js';
import type { Aggregate } from './define-aggregate.js';

export interface UniqueKey {
  readonly rule: string;
  readonly key: Entry['key'];
  /** The stream on which this key is claimed. */
  readonly claims: string;
}

/** States never change, and one may be asked about each of its thousands of keys. */
const heldByState = new WeakMap<Fields, { readonly aggregate: Aggregate; readonly keys: ReadonlySet<string> }>();

function fingerprintOfRule({ layout: { name, key, caseless } }: IndexTable): string {
  return JSON.stringify([name, key, caseless]);
}

/** The keys that a state holds, in the order in which they are claimed. */
export function uniqueKeysOf(aggregate: Aggregate, state: Fields | null): UniqueKey[] {
  const keys = aggregate.rules.flatMap((rule) =>
    rule.itemsOf('', state).map(({ key, value }) => ({
      rule: rule.name,
      key: value.key,
      claims: CLAIMS + digest(aggregate.name + fingerprintOfRule(rule) + key),
    })),
  );
  return keys.sort((one, other) => (one.claims < other.claims ? -1 : 1));
}

export function keysGained(aggregate: Aggregate, before: Fields | null, after: Fields | null): UniqueKey[] {
  if (after === null || aggregate.rules.length === 0) return [];
  for (const rule of aggregate.rules) checkUsable(rule, after);
  const held = new Set(uniqueKeysOf(aggregate, before).map(({ claims }) => claims));
  return uniqueKeysOf(aggregate, after).filter(({ claims }) => !held.has(claims));
}

export function holds(aggregate: Aggregate, state: Fields | null, key: UniqueKey): boolean {
  if (state === null) return false;
  let held = heldByState.get(state);
  if (held?.aggregate !== aggregate) {
    held = { aggregate, keys: new Set(uniqueKeysOf(aggregate, state).map(({ claims }) => claims)) };
    heldByState.set(state, held);
  }
  return held.keys.has(key.claims);
}

function checkUsable(rule: IndexTable, state: Fields): void {
  let count: number;
  try {
    count = rule.countEntries(state);
  } catch (cause) {
    throw new IndexTableError('handler-failed', `Unique rule "${rule.name}": ${messageOf(cause)}`, { cause });
  }
  if (count > limits.entriesPerRow) {
    throw new IndexTableError('too-large', `Unique rule "${rule.name}" takes at most ${limits.entriesPerRow} keys`);
  }
}
