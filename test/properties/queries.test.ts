import fc from 'fast-check';
import { defineApp, type Page } from 'indextable';
import { expect, test } from 'vitest';
import { collect, latest, openApp } from '../support/apps.js';
import { stores } from '../support/stores.js';
import { anyDate, anyEvent, anyNumber, anyText, indexes, itemsWith, plainFold } from './items.js';
import { compare, compareLists, inCaseOf, plainIndex, type PlainIndex, type Row, type Value } from './plain-model.js';
import { seed } from '../support/seed.js';

const valuesOf: Record<string, fc.Arbitrary<Value>> = {
  owner: anyText,
  tags: anyText,
  rank: anyNumber,
  open: fc.boolean(),
  due: anyDate,
};
const maybe = <Type>(arbitrary: fc.Arbitrary<Type>) => fc.option(arbitrary, { nil: undefined, freq: 2 });

const anyQuery = fc.constantFrom(...Object.entries<PlainIndex>(indexes)).chain(([name, index]) => {
  const fields = [index.key, index.sort ?? []].flat();
  return fc.nat([index.key].flat().length).chain((given) => {
    const next = valuesOf[fields[given]!];
    return fc.record({
      name: fc.constant(name),
      key: fc.tuple(...fields.slice(0, given).map((field) => valuesOf[field]!)),
      bounds: fc.record<Bounds>(
        next ? { from: maybe(next), to: maybe(next), ...(next === anyText && { prefix: maybe(anyText) }) } : {},
      ),
      order: fc.constantFrom('asc', 'desc'),
      limit: fc.constantFrom(2, 7, 100),
    });
  });
});

type Bounds = { from?: Value; to?: Value; prefix?: string };

function isMatch(index: PlainIndex, parts: Value[], key: Value[], { from, to, prefix }: Bounds): boolean {
  const next = parts[key.length]!;
  return (
    key.every((part, at) => compare(parts[at]!, inCaseOf(index, part)) === 0) &&
    (from === undefined || compare(next, inCaseOf(index, from)) >= 0) &&
    (to === undefined || compare(next, inCaseOf(index, to)) < 0) &&
    (prefix === undefined || (typeof next === 'string' && next.startsWith(inCaseOf(index, prefix) as string)))
  );
}

/** Follows the cursors. Every page but the last is full, and none is empty but an only one. */
async function allPages<Item>(
  limit: number,
  read: (cursor: string | null) => Promise<Page<Item>>,
  cursor: string | null = null,
): Promise<Item[]> {
  const page = await read(cursor);
  if (cursor !== null) expect(page.items).not.toHaveLength(0);
  if (page.cursor === null) return page.items;
  expect(page.items).toHaveLength(limit);
  return [...page.items, ...(await allPages(limit, read, page.cursor))];
}

test.for(stores.filter(({ available }) => available))(
  'every query, with any key, bounds, order and page size, equals a plain filter on the $name store',
  async (store) => {
    const app = await openApp(defineApp({ projections: [itemsWith({})] }), { store: store.fresh() });
    const events = fc.sample(anyEvent, { seed, numRuns: 300 });
    const rows = new Map<string, Row>();
    for (const event of events) plainFold(rows, event);
    await app.import(events);
    await app.query('items').get('', latest);

    let found = 0;
    const property = fc.asyncProperty(anyQuery, async ({ name, key, bounds, order, limit }) => {
      const index: PlainIndex = indexes[name as keyof typeof indexes];
      const entries = plainIndex(index, rows).filter(({ parts }) => isMatch(index, parts, key, bounds));
      if (order === 'desc') entries.reverse();
      found += entries.length;
      const expected = entries.map(({ id, row }) => ({ id, row }));
      const lookups = app.query('items').index[name]!;
      const page = (cursor: string | null) => ({ ...bounds, order, limit, cursor });

      expect(await allPages(limit, (cursor) => lookups.list(key, page(cursor)))).toEqual(expected);
      expect(await allPages(limit, (cursor) => lookups.ids(key, page(cursor)))).toEqual(expected.map(({ id }) => id));
      expect(await collect(lookups.iterate(key, { ...bounds, order }))).toEqual(expected);
      expect(await lookups.count(key, bounds)).toBe(expected.length);

      const width = [index.key].flat().length;
      if (key.length === width) return;
      const counts: { key: Value[]; count: number }[] = [];
      for (const { parts } of entries) {
        const last = counts.at(-1);
        if (last && compareLists(last.key, parts.slice(0, width)) === 0) last.count++;
        else counts.push({ key: parts.slice(0, width), count: 1 });
      }
      const keys = await allPages(limit, (cursor) => lookups.keys(key, page(cursor)));
      const inCase = (parts: Value | Value[]) => [parts].flat().map((part) => inCaseOf(index, part));
      expect(keys.map(({ key, count }) => ({ key: inCase(key), count }))).toEqual(counts);
    });
    await fc.assert(property, { seed, numRuns: Number(process.env.RUNS ?? 200) });
    expect(found).toBeGreaterThan(500);
  },
);
