import { randomBytes, randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { afterEach, describe, expect, it, vi } from 'vitest';
import type { Data, Fields } from '../../src/values/plain-data.js';
import { MAX_KEY_BYTES, MAX_TABLE_NAME, type Item, type Store, type Table } from '../../src/store/store.js';
import type { TestStore } from '../support/stores.js';
import { runChild } from './children.js';
import {
  bump,
  checkpoints,
  entries,
  everything,
  getOne,
  guardedWrite,
  numbered,
  prefixed,
  rows,
  tables,
} from './fixtures.js';
import { compareWithMap, steps } from './model.js';
import { seed } from '../support/seed.js';

const SOON = { timeout: 10_000, interval: 10 };

/** What every store must do. */
export function storeContract(kind: Pick<TestStore, 'fresh' | 'open'>): void {
  const opened: Store[] = [];
  const open = async (target = kind.fresh()) => {
    const store = await kind.open(target);
    opened.push(store);
    await store.createTables(tables);
    return store;
  };
  afterEach(() => Promise.all(opened.splice(0).map((store) => store.close())));

  it('answers like a sorted Map', async () => {
    const store = await open();
    const traits = fc.record({
      spread: fc.constantFrom('hash', 'range', 'none'),
      reversed: fc.constantFrom('often', 'seldom'),
      leads: fc.boolean(),
    });
    const property = fc.asyncProperty(steps, traits, async (script, some) => {
      const table = { name: `indextable.${randomUUID()}`, ...some };
      await store.createTables([table]);
      await compareWithMap(store, table, script);
    });
    await fc.assert(property, { seed, numRuns: 25 });
  });

  describe('values', () => {
    const names = [
      '_id',
      'a.b',
      '$set',
      '$ref',
      '$id',
      '__proto__',
      '_bsontype',
      'toBSON',
      'toJSON',
      '',
      '%',
      '%%',
      '%_id',
    ];
    const texts = ['a\0b', '\ud800', 'x\udc00%0041', '\ufeffbom', '\ufffd', '😀', '%0025', '$x'];
    const numbers = [0, -0, 0.1, 2 ** 31, -(2 ** 53), 2 ** 63, Number.MAX_VALUE, Number.MIN_VALUE];
    const dates = [new Date(0), new Date(-8.64e15), new Date(8.64e15)];
    const fieldsOf = (value: Data): Fields => Object.fromEntries([...names, ...texts].map((name) => [name, value]));

    // Compared through a form that shows prototypes, own `__proto__` fields and negative zero.
    const exactly = (value: unknown): unknown =>
      typeof value !== 'object' || value === null || value instanceof Date
        ? value
        : [
            Object.getPrototypeOf(value).constructor.name,
            new Map(Object.entries(value).map(([k, v]) => [k, exactly(v)])),
          ];

    async function expectKept(store: Store, values: Fields[]) {
      const items = (prefix: string) => values.map((value, at) => ({ key: `${prefix}/${at + 1000}`, value }));
      const run = randomUUID();
      await store.load(rows, items(`${run}l`));
      await store.commit({ writes: [{ table: rows, inserts: items(`${run}i`), updates: items(`${run}u`) }] });
      for (const prefix of [`${run}l`, `${run}i`, `${run}u`]) {
        const read = await store.get(
          rows,
          items(prefix).map(({ key }) => key),
        );
        const [scanned] = await store.scan(rows, [{ ...prefixed(prefix), limit: 1_000 }]);
        expect(exactly(read)).toEqual(exactly(values));
        expect(exactly(scanned!.items)).toEqual(exactly(items(prefix)));
      }
    }

    it('keeps awkward names, strings, numbers and dates', async () => {
      const deep = (leaf: Data) => Array.from({ length: 70 }).reduce<Data>((inner) => ({ inner }), leaf) as Fields;
      await expectKept(await open(), [
        {},
        { texts, numbers, dates, others: [null, true, [], {}] },
        ...['text', new Date(5), fieldsOf(new Date(7))].map(fieldsOf),
        ...names.map((name) => ({ [name]: 'alone' })),
        { link: { $ref: 'users', $id: 1 }, lookalike: { '%%': 'text' } },
        deep(new Date(1)),
        deep('\ud800'),
      ]);
    });

    it('keeps any plain data', async () => {
      const text = fc.oneof(fc.constantFrom(...names, ...texts), fc.string({ unit: 'binary', maxLength: 5 }));
      const { fields } = fc.letrec<{ data: Data; fields: Fields }>((tie) => ({
        data: fc.oneof(
          { maxDepth: 3 },
          text,
          fc.double({ noNaN: true, noDefaultInfinity: true }),
          fc.date({ noInvalidDate: true }),
          fc.array(tie('data'), { maxLength: 3 }),
          tie('fields'),
        ),
        fields: fc.array(fc.tuple(text, tie('data')), { maxLength: 4 }).map(Object.fromEntries),
      }));
      await expectKept(await open(), fc.sample(fields, { seed, numRuns: 300 }));
    });

    it('takes frozen values and subclassed dates, and gives fresh plain ones', async () => {
      class OtherDate extends Date {}
      const store = await open();
      const value = Object.freeze({ at: Object.freeze(new OtherDate(9)), list: Object.freeze(['\ud800']) });
      await store.commit({ writes: [{ table: rows, inserts: [Object.freeze({ key: 'a', value })] }] });
      const [first, second] = await store.get(rows, ['a', 'a']);
      expect(first).toStrictEqual({ at: new Date(9), list: ['\ud800'] });
      expect(first!.list).not.toBe(second!.list);
    });

    it('keeps, replaces and removes values that do not compress', async () => {
      const store = await open();
      const [small, large, huge] = [50_000, 1_200_000, 5_000_000].map((bytes) => ({
        text: randomBytes(bytes).toString('base64'),
      })) as [Fields, Fields, Fields];
      const expectStored = async (...values: Fields[]) => {
        await store.tidy();
        for (const reverse of [false, true]) {
          const [scanned] = await store.scan(entries, [{ ...everything, limit: 9, reverse }]);
          const read = scanned!.items.map(({ value }) =>
            [small, large, huge].findIndex(({ text }) => text === value.text),
          );
          expect(reverse ? read.reverse() : read).toEqual(values.map((value) => [small, large, huge].indexOf(value)));
        }
      };
      await store.load(entries, [{ key: 'a', value: large }]);
      await store.load(entries, [{ key: 'a', value: small }]);
      await store.commit({ guards: [{ table: entries, key: 'b', expected: 'absent', value: huge }] });
      await store.commit({ writes: [{ table: entries, inserts: [{ key: 'c', value: large }] }] });
      await expectStored(large, huge, large);
      const updates = [small, large].map((value, at) => ({ key: 'ab'[at]!, value }));
      await store.commit({ guards: [bump('absent')], writes: [{ table: entries, updates, deletes: ['c'] }] });
      await expectStored(small, large);
    });

    it('reads values that together pass the cap on bytes', async () => {
      const store = await open();
      const pages = numbered(3, 'page/', { text: '"x'.repeat(4_500_000) });
      for (const { key, value } of pages)
        await store.commit({ guards: [{ table: entries, key, value, expected: 'absent' }] });
      const isWhole = (value: Fields | undefined, at: number) => value?.text === pages[at]!.value.text;
      expect(
        (
          await store.get(
            entries,
            pages.map(({ key }) => key),
          )
        ).map(isWhole),
      ).toEqual([true, true, true]);

      const [capped, other] = await store.scan(entries, [
        { ...everything, limit: 10 },
        { from: pages[2]!.key, to: 'q', limit: 10 },
      ]);
      expect(capped!.more).toBe(true);
      expect([1, 2]).toContain(capped!.items.length);
      expect(other!.items.map(({ key }) => key)).toEqual([pages[2]!.key]);
    });
  });

  describe('commit', () => {
    it.each([1, 500])('writes nothing of %i rows when a guard fails', async (count) => {
      const store = await open();
      await store.commit({ guards: [bump('absent')] });
      const writes = [{ table: rows, inserts: numbered(count) }];
      for (const failing of [bump(2), bump('absent'), bump(1, 'missing')]) {
        expect(await store.commit({ guards: [failing] })).toBe('conflict');
        expect(await store.commit({ guards: [bump('absent', 'other'), failing], writes })).toBe('conflict');
      }
      expect(await store.count(rows, everything)).toBe(0);
      expect(await store.get(checkpoints, ['counter', 'other', 'missing'])).toEqual([
        { version: 1 },
        undefined,
        undefined,
      ]);
      expect(await store.commit({ guards: [bump(1)], writes })).toBe('committed');
      expect(await store.count(rows, everything)).toBe(count);
    });

    it.each([0, 1, 500])('inserts only after an item that has the token, with %i rows', async (count) => {
      const store = await open();
      const writes = count > 0 ? [{ table: rows, inserts: numbered(count) }] : [];
      const insert = (key: string, after?: { key: string; token: string }) =>
        store.commit({
          guards: [{ table: checkpoints, key, expected: 'absent', value: { token: key }, after }],
          writes,
        });
      await store.commit({ guards: [{ table: checkpoints, key: 'a', expected: 'absent', value: { token: 'a' } }] });
      expect(await insert('b', { key: 'a', token: 'other' })).toBe('conflict');
      expect(await insert('b', { key: 'gone', token: 'a' })).toBe('conflict');
      expect(await insert('a', { key: 'a', token: 'a' })).toBe('conflict');
      expect([await store.count(checkpoints, everything), await store.count(rows, everything)]).toEqual([1, 0]);
      expect(await insert('b', { key: 'a', token: 'a' })).toBe('committed');
      expect(await store.get(checkpoints, ['a', 'b'])).toEqual([{ token: 'a' }, { token: 'b' }]);
      expect(await store.count(rows, everything)).toBe(count);
    });

    it('lets one of several racing stores win each version', async () => {
      const target = kind.fresh();
      const racers = [await open(target), await open(target), await open(target), await open(target)];
      for (const expected of ['absent', 1, 2, 3] as const) {
        const outcomes = await Promise.all(
          racers.map((store, racer) => store.commit(guardedWrite(expected, { racer }))),
        );
        expect(outcomes.toSorted()).toEqual(['committed', 'conflict', 'conflict', 'conflict']);
        const racer = outcomes.indexOf('committed');
        expect(await getOne(racers[racer]!, rows, 'row')).toEqual({ racer });
      }
    });

    it('takes 257 guards at once, or none of them', async () => {
      const store = await open();
      const keys = numbered(257).map(({ key }) => key);
      const writes = [{ table: rows, inserts: numbered(3) }];
      expect(await store.commit({ guards: keys.map((key) => bump('absent', key)) })).toBe('committed');
      const stale = keys.map((key, at) => bump(at === 200 ? 7 : 1, key));
      expect(await store.commit({ guards: stale, writes })).toBe('conflict');
      expect(await store.count(rows, everything)).toBe(0);
      expect(await store.commit({ guards: keys.map((key) => bump(1, key)), writes })).toBe('committed');
      expect(await store.get(checkpoints, keys)).toEqual(keys.map(() => ({ version: 2 })));
    });

    it('takes a large batch whose beliefs about its keys are wrong', async () => {
      const store = await open();
      await store.load(rows, [...numbered(6_000, 'd/'), { key: 'i/0005999', value: { old: true } }]);
      const deletes = numbered(6_001, 'd/').map(({ key }) => key);
      const writes = [{ table: rows, inserts: numbered(6_000, 'i/'), updates: numbered(300, 'u/'), deletes }];
      expect(await store.commit({ guards: [bump('absent')], writes })).toBe('committed');
      expect(await store.count(rows, everything)).toBe(6_300);
      expect(await getOne(store, rows, 'i/0005999')).toEqual({ n: 5_999 });
    });

    it('takes 24 MB at once', async () => {
      const store = await open();
      await store.commit({ writes: [{ table: rows, inserts: numbered(24, '', { text: 'é'.repeat(500_000) }) }] });
      expect(await store.count(rows, everything)).toBe(24);
    });
  });

  it('answers small ranges beside a huge one', async () => {
    const store = await open();
    const small = Array.from({ length: 200 }, (_, at) => `${at % 2 ? 'a' : 'z'}${at}`);
    await store.load(entries, [...numbered(12_000, 'huge/'), ...small.flatMap((prefix) => numbered(1, `${prefix}/`))]);
    for (const reverse of [false, true]) {
      const scans = ['huge', 'none', ...small].map((prefix) => ({ ...prefixed(prefix), limit: 101, reverse }));
      const [huge, none, ...others] = await store.scan(entries, scans);
      const inOrder = reverse ? numbered(12_000, 'huge/').reverse() : numbered(101, 'huge/');
      expect(huge).toEqual({ items: inOrder.slice(0, 101), more: true });
      expect(none).toEqual({ items: [], more: false });
      expect(others).toEqual(small.map((prefix) => ({ items: numbered(1, `${prefix}/`), more: false })));
    }
  });

  it('draws loaded items only as it can send them, and passes on a failure to make them', async () => {
    const store = await open();
    let early: Promise<number> | undefined;
    function* items(): Generator<Item> {
      yield* numbered(100_000);
      early = store.count(rows, everything);
      throw new RangeError('no more');
    }
    await expect(store.load(rows, items())).rejects.toThrow(RangeError);
    expect(await early).toBeGreaterThan(0);
  });

  it('creates, lists, counts and drops tables', async () => {
    const store = await open();
    const longest: Table = { name: rows.name.padEnd(MAX_TABLE_NAME, 's'), spread: 'none' };
    const key = 'é'.repeat(MAX_KEY_BYTES / 2);
    expect(await store.get(longest, [key, 'a'])).toEqual([undefined, undefined]);
    expect(await store.scan(longest, [{ ...everything, limit: 1 }])).toEqual([{ items: [], more: false }]);
    expect(await store.count(longest, everything)).toBe(0);

    await store.commit({ writes: [{ table: longest, inserts: [{ key, value: {} }, ...numbered(1)] }] });
    await store.load(rows, numbered(11_000, '', { text: 'x'.repeat(100) }));
    await store.createTables(tables);
    expect(await store.listTables()).toEqual([checkpoints.name, entries.name, rows.name, longest.name]);
    expect(await store.count(rows, everything)).toBe(11_000);

    await store.dropTable(rows.name);
    await store.dropTable(rows.name);
    expect(await store.listTables()).toEqual([checkpoints.name, entries.name, longest.name]);
    expect(await store.count(rows, everything)).toBe(0);
    expect(await getOne(store, longest, key)).toEqual({});
  });

  it('is shared by four processes that start at once on an empty store', async () => {
    const target = kind.fresh();
    await Promise.all([1, 2, 3, 4].map(() => runChild('count-up', target, '20')));
    const store = await open(target);
    expect(await getOne(store, checkpoints, 'counter')).toEqual({ version: 80 });
    expect(await store.count(rows, everything)).toBe(80);
  });

  it('signals its own commits at once, and those of another process soon', async () => {
    const target = kind.fresh();
    const store = await open(target);
    const seen: unknown[] = [];
    const signalled = vi.fn(
      () =>
        void getOne(store, checkpoints, 'counter').then(
          (value) => seen.push(value?.version),
          () => undefined,
        ),
    );
    store.changes(checkpoints).subscribe(signalled);
    await vi.waitFor(() => expect(signalled).toHaveBeenCalled(), SOON);

    signalled.mockClear();
    await store.commit(guardedWrite('absent'));
    expect(signalled).toHaveBeenCalled();
    if (!store.isAtomic) return;
    await runChild('count-up', target, '1');
    await vi.waitFor(() => expect(seen).toContain(2), SOON);
  });

  it('signals a new last key that another process wrote', async () => {
    const target = kind.fresh();
    const [store, other] = [await open(target), await open(target)];
    const signalled = vi.fn();
    store.changes(entries).subscribe(signalled);
    await vi.waitFor(() => expect(signalled).toHaveBeenCalled(), SOON);
    signalled.mockClear();
    await other.commit({ guards: [{ table: entries, key: 'last', expected: 'absent', value: {} }] });
    await vi.waitFor(() => expect(signalled).toHaveBeenCalled(), SOON);
  });

  it('signals each key that another process wrote, unless it names none', async ({ skip }) => {
    const target = kind.fresh();
    const [store, other] = [await open(target), await open(target)];
    skip(!store.isAtomic);
    const heard = new Set<string | undefined>();
    store.changes(checkpoints).subscribe((key) => heard.add(key));
    await vi.waitFor(() => expect(heard.size).toBe(1), SOON);
    heard.clear();
    await other.commit({ guards: [bump('absent', 'a'), bump('absent', 'b')] });
    await vi.waitFor(() => expect(heard.has(undefined) || (heard.has('a') && heard.has('b'))).toBe(true), SOON);
  });

  it('tells the time, evicts a process that left nothing, and refuses calls once closed', async () => {
    const store = await open();
    expect(Math.abs((await store.now()) - Date.now())).toBeLessThan(60_000);
    expect(await store.evict(randomUUID())).toBe('done');
    const inFlight = store.commit(guardedWrite('absent'));
    await Promise.all([store.close(), store.close()]);
    expect(await inFlight).toBe('committed');
    for (const call of [
      () => store.get(rows, ['a']),
      () => store.commit({}),
      () => store.load(rows, []),
      () => store.now(),
    ]) {
      await expect(call()).rejects.toMatchObject({ code: 'closed' });
    }
  });
}
