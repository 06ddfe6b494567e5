import fc from 'fast-check';
import { expect } from 'vitest';
import type { Fields } from '../../src/values/plain-data.js';
import type { Item, KeyRange, Store, Table } from '../../src/store/store.js';

const byBytes = (left: string, right: string) => Buffer.compare(Buffer.from(left), Buffer.from(right));

// Few characters, so that keys collide; among them regex syntax, and a pair that UTF-16 and UTF-8 order differently.
const character = fc.constantFrom(..."ab/0|\\.\n #$%'é\u2028\ub7d6\uffff😀");
const shortKey = fc.string({ unit: character, maxLength: 3 });
// Also keys in parts, and keys so long that a store may cut them: some just before their ends, and some within.
const starts = ['a ', 'b ', ...[300, 437, 440].map((length) => 'a'.repeat(length)), `a ${'é'.repeat(800)}`];
const key = fc.oneof(
  { arbitrary: shortKey, weight: 2 },
  fc.tuple(fc.constantFrom(...starts), shortKey).map((parts) => parts.join('')),
);
const value = fc.record({ version: fc.nat(1), text: fc.string({ maxLength: 3 }) }, { noNullPrototype: true });
const prefixRange = fc
  .tuple(fc.string({ unit: character, maxLength: 1 }), fc.constantFrom(...'a/|\\.\n '))
  .map(([start, last]) => ({ from: start + last, to: start + String.fromCharCode(last.charCodeAt(0) + 1) }));
const range = fc.oneof(fc.record({ from: key, to: key }), prefixRange);
const scanOf = (ranges: fc.Arbitrary<KeyRange>) =>
  fc
    .tuple(ranges, fc.integer({ min: 1, max: 6 }), fc.boolean())
    .map(([r, limit, reverse]) => ({ ...r, limit, reverse }));
const change = fc.record({
  key,
  value,
  as: fc.constantFrom('insert', 'insert', 'update', 'update', 'delete', 'absent', 0, 1),
});

export const steps = fc.array(
  fc.record({
    loaded: fc.uniqueArray(fc.record({ key, value }), { selector: (item) => item.key, maxLength: 20 }),
    changes: fc.uniqueArray(change, { selector: (each) => each.key, maxLength: 5 }),
    keys: fc.array(key, { maxLength: 8 }),
    scans: fc.oneof(fc.array(scanOf(range), { maxLength: 8 }), fc.array(scanOf(prefixRange), { maxLength: 8 })),
    counted: range,
  }),
  { minLength: 4, maxLength: 10 },
);

type Steps = typeof steps extends fc.Arbitrary<infer Value> ? Value : never;

/** Runs the steps on an empty table and on a Map, and expects the same answers. */
export async function compareWithMap(store: Store, table: Table, script: Steps): Promise<void> {
  const model = new Map<string, Fields>();
  const within = ({ from, to }: KeyRange): Item[] =>
    [...model]
      .map(([key, value]) => ({ key, value }))
      .filter(({ key }) => byBytes(from, key) <= 0 && byBytes(key, to) < 0)
      .sort((left, right) => byBytes(left.key, right.key));

  for (const { loaded, changes, keys, scans, counted } of script) {
    await store.load(table, loaded);
    for (const { key, value } of loaded) if (!model.has(key)) model.set(key, value);

    const those = (kind: string) => changes.filter(({ as }) => as === kind);
    const guards = changes.flatMap(({ key, value, as }) =>
      as === 'absent' || typeof as === 'number' ? [{ table, key, value, expected: as as number | 'absent' }] : [],
    );
    const writes = { inserts: those('insert'), updates: those('update'), deletes: those('delete').map((c) => c.key) };
    const holds = guards.every(({ key, expected }) => (model.get(key)?.version ?? 'absent') === expected);
    expect(await store.commit({ guards, writes: [{ table, ...writes }] })).toBe(holds ? 'committed' : 'conflict');
    for (const { key, value, as } of holds ? changes : []) {
      if (as === 'delete') model.delete(key);
      else model.set(key, value);
    }

    expect(await store.get(table, keys)).toEqual(keys.map((key) => model.get(key)));
    expect(await store.count(table, counted)).toBe(within(counted).length);
    expect(await store.scan(table, scans)).toEqual(
      scans.map((scan) => {
        const items = (scan.reverse ? within(scan).reverse() : within(scan)).slice(0, scan.limit);
        return { items, more: items.length === scan.limit };
      }),
    );
  }
}
