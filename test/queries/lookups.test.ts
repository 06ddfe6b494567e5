import { limits } from 'indextable';
import { describe, expect, test } from 'vitest';
import { collect } from '../support/apps.js';
import { expectError, times } from '../support/outcomes.js';
import { around, meterReads } from '../support/store-spies.js';
import { stores } from '../support/stores.js';
import { openLibrary, removed, saved, shelf } from './library.js';

const idsOf = ({ items }: { items: { id: string }[] }) => items.map(({ id }) => id);

describe.for(stores.filter(({ available }) => available))('on the $name store', (store) => {
  const open = () => openLibrary({ store: store.fresh() });

  test('rows are found by id, and scanned in the order of their ids', async () => {
    const { table } = await open();
    expect(await table.get('emma')).toEqual({ id: 'emma', row: shelf.emma });
    expect(await table.get('Emma')).toBeUndefined();
    expect((await collect(table.scan())).map(({ id }) => id)).toEqual(Object.keys(shelf).sort());
  });

  test('a keys-only index takes two hops, and one that copies takes one', async () => {
    const { index } = await open();
    const meter = meterReads('books');
    const found = (row: object) => ({ items: [{ id: 'strasse', row }], cursor: null });

    expect(await index.byAuthor.list('Benjamin')).toEqual(found(shelf.strasse));
    expect(await index.byTag.list('essay', { to: 'F' })).toEqual(found(shelf.strasse));
    expect(await index.titlesByAuthor.list('Benjamin')).toEqual(
      found({ author: 'Benjamin', year: 1928, title: 'Einbahnstraße' }),
    );
    expect(await meter(() => index.byAuthor.list('Austen'))).toEqual({ calls: 2, documents: 6 });
    expect(await meter(() => index.byAuthor.ids('Austen'))).toEqual({ calls: 1, documents: 3 });
    expect(await meter(() => index.titlesByAuthor.list('Austen'))).toEqual({ calls: 1, documents: 3 });
    expect(await index.byAuthor.explain('Austen')).toMatchObject({ hops: 2, entriesRead: 3, rowsRead: 3 });
    expect(await index.byTag.explain('novel')).toMatchObject({ hops: 1, entriesRead: 3, rowsRead: 0 });
  });

  test('an array gives an entry per distinct element, a null key none, and a missing sort goes first', async () => {
    const { index } = await open();
    expect(idsOf(await index.byTag.list('novel'))).toEqual(['emma', 'pride', 'emile']);
    expect(await index.byTag.count([])).toBe(7);
    expect((await index.byAuthor.ids([])).items).toEqual(['sanditon', 'pride', 'emma', 'strasse', 'emile']);
  });

  test('a caseless key matches however case and accents are written', async () => {
    const { index } = await open();
    expect((await index.byTitle.get('EINBAHNSTRASSE'))?.id).toBe('strasse');
    expect((await index.byTitle.get('e\u0301MILE'))?.id).toBe('emile');
    expect(await index.byTitle.get('Emile')).toBeUndefined();
    expect(await index.byAuthor.count('austen')).toBe(0);
  });

  test('a composite key is looked up whole, or by its leading parts', async () => {
    const { index } = await open();
    expect((await index.byAuthorAndYear.get(['Austen', 1815]))?.id).toBe('emma');
    expect(idsOf(await index.byAuthorAndYear.list('Austen'))).toEqual(['pride', 'emma']);
    expect(idsOf(await index.byAuthorAndYear.list(['Austen'], { from: 1814 }))).toEqual(['emma']);
    expect((await index.byAuthorAndYear.keys('Benjamin')).items).toEqual([{ key: ['Benjamin', 1928], count: 1 }]);
  });

  test('entries follow their row into and out of a partial index, and go with it', async () => {
    const { index, write } = await open();
    await write(saved('emma', { ...shelf.emma, title: 'Emma!', state: 'out' }), removed('strasse'));
    await write(saved('pride', { ...shelf.pride, state: 'in' }));
    expect((await index.lent.ids([])).items).toEqual(['emma']);
    expect((await index.titlesByAuthor.list('Austen', { from: 1815 })).items[0]?.row.title).toBe('Emma!');
    expect(await index.byAuthor.count('Benjamin')).toBe(0);
  });

  test('get reports two rows that share a unique key, until one gives way', async () => {
    const { index, write } = await open();
    await write(saved('copy', { ...shelf.emma, title: 'EMMA' }));
    await expectError(index.byTitle.get('emma'), 'duplicate-key', 'index "byTitle"');
    await write(removed('emma'));
    expect((await index.byTitle.get('emma'))?.id).toBe('copy');
  });

  test('a cursor outlives a rebuild, and the removal of its own row', async () => {
    const { app, index, write } = await open();
    const { cursor } = await index.byAuthor.list('Austen', { limit: 2 });
    await write(removed('pride'));
    await app.rebuild('books');
    expect(await index.byAuthor.ids('Austen', { cursor })).toEqual({ items: ['emma'], cursor: null });
  });

  test('a row that changes between the two hops is dropped, and the page is filled from further on', async () => {
    const { index, write } = await open();
    let meanwhile: (() => Promise<void>) | undefined = () =>
      write(removed('sanditon'), saved('pride', { ...shelf.pride, author: 'Someone else' }));
    around('scan', async (proceed, table) => {
      const entries = await proceed();
      const change = table.name.includes('byAuthor') ? meanwhile : undefined;
      if (change) meanwhile = undefined;
      await change?.();
      return entries;
    });
    const page = await index.byAuthor.list([], { limit: 2 });
    expect(idsOf(page)).toEqual(['emma', 'strasse']);
    expect(idsOf(await index.byAuthor.list([], { cursor: page.cursor }))).toEqual(['emile', 'pride']);
  });

  test('lookups made in one tick share their round trips, but not their results', async () => {
    const { index } = await open();
    let found: unknown[] = [];
    const lookUp = async () =>
      (found = await Promise.all(times(32, async () => (await index.byTitle.get('emma'))?.row)));
    expect((await meterReads('books')(lookUp)).calls).toBe(2);
    expect(found).toEqual(times(32, () => shelf.emma));
    expect(new Set(found).size).toBe(32);
  });

  test('a page holds a hundred items by default, and at most the limit', async () => {
    const { index, write } = await open();
    await write(...times(1_500, (year) => saved(year, { ...shelf.sanditon, author: 'Many', year })));
    expect((await index.byAuthor.list('Many')).items).toHaveLength(100);
    expect((await index.byAuthor.list('Many', { limit: limits.pageSize })).items).toHaveLength(1_500);
    expect(await collect(index.byAuthor.iterate('Many', { order: 'desc' }))).toHaveLength(1_500);
    expect((await index.byAuthor.keys([], { from: 'C' })).items).toEqual([
      { key: 'Many', count: 1_500 },
      { key: 'Rousseau', count: 1 },
    ]);
  });

  test('a page of large rows ends early, and its cursor leads to the rest', async () => {
    const { index, write } = await open();
    const title = 'x'.repeat(limits.pageBytes / 200);
    await write(...times(300, (year) => saved(year, { ...shelf.sanditon, author: 'Wordy', year, title })));
    const first = await index.byAuthor.list('Wordy', { limit: 1_000 });
    const rest = await index.byAuthor.list('Wordy', { limit: 1_000, cursor: first.cursor });
    expect([first.items.length, rest.items.length, rest.cursor]).toEqual([256, 44, null]);
    expect(new Set([...idsOf(first), ...idsOf(rest)]).size).toBe(300);
  });
});

test.for([
  ['get on an index that is not unique', 'byAuthor', 'get', ['Austen'], '"unique: true"'],
  ['get with a part of the key', 'byAuthorAndYear', 'get', ['Austen'], 'all 2 parts'],
  ['too many parts', 'byAuthor', 'list', [['Austen', 1815]], 'not 2'],
  ['no key', 'byAuthor', 'list', [], 'not undefined'],
  ['an object as a key', 'byAuthor', 'list', [{ $ne: '' }], 'not an object'],
  ['NaN as a key', 'byAuthor', 'count', [NaN], 'not NaN'],
  ['an invalid date as a bound', 'byAuthor', 'list', ['a', { from: new Date(NaN) }], '"from"'],
  ['a bound with no part to bound', 'byTitle', 'list', ['a', { from: 'a' }], 'there is none'],
  ['a prefix past the ordered length', 'byTitle', 'list', [[], { prefix: 'x'.repeat(257) }], '256 bytes'],
  ['an unknown option', 'byAuthor', 'list', ['a', { offset: 5 }], 'unknown option "offset"'],
  ['a limit on a count', 'byAuthor', 'count', ['a', { limit: 5 }], 'unknown option "limit"'],
  ['a limit of zero', 'byAuthor', 'list', ['a', { limit: 0 }], '"limit"'],
  ['a limit past the largest page', 'byAuthor', 'ids', ['a', { limit: limits.pageSize + 1 }], `${limits.pageSize}`],
  ['an unknown order', 'byAuthor', 'list', ['a', { order: -1 }], '"asc" or "desc"'],
  ['a made-up cursor', 'byAuthor', 'list', ['a', { cursor: 'nonsense' }], 'cursor'],
  ['a made-up position', 'byAuthor', 'list', ['a', { waitFor: '12' }], '"waitFor"'],
] as const)('%s is refused', async ([, name, method, args, message]) => {
  const lookups = (await openLibrary()).app.query('books').index[name]!;
  await expectError(Reflect.apply(lookups[method], lookups, args), 'invalid-input', message);
});

test('a cursor cannot lead out of its key', async () => {
  const { index } = await openLibrary();
  const { cursor } = await index.byAuthor.list('Austen', { limit: 1 });
  await expectError(index.byAuthor.list('Benjamin', { cursor }), 'invalid-input', 'does not belong to this query');
});
