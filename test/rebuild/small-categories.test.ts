import { defineApp, defineProjection, type App } from 'indextable';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { encodeKey } from '../../src/keys/key-codec.js';
import { STREAMS } from '../../src/log/built-in/stream-chunks.js';
import { Dice } from '../chaos/dice.js';
import { collect, openApp } from '../support/apps.js';
import { events } from '../support/domain.js';
import { seed } from '../support/seed.js';
import { meterReads } from '../support/store-spies.js';
import { embedded, stores, type TestStore } from '../support/stores.js';

const LONG = 'long'.repeat(70);

/** Its rows list the events that they were given, so they show one that is lost, repeated or out of order. */
const trails = (category: string[] | undefined, options: object = {}) =>
  defineProjection({
    name: 'trails',
    version: 1,
    events,
    category,
    row: z.object({ amounts: z.array(z.number()) }),
    on: { Added: (row, { data }) => ({ amounts: [...(row?.amounts ?? []), data.amount] }) },
    ...options,
  });

/** Six events in a hundred are of the small categories. `spread` is how many streams each of those has. */
function logOf(spread = 400, count = 24_000) {
  const dice = new Dice(String(seed));
  return Array.from({ length: count }, (_, amount) => {
    const small = ['rare', 'rare', 'rare-too', 'rare-too', 'rarely', LONG][dice.below(100)];
    const stream = small ? `${small}-${dice.below(spread)}` : `common-${amount >> 5}`;
    return { stream, type: 'Added', data: { amount } };
  });
}

async function storeWith(kind: TestStore, log: ReturnType<typeof logOf>) {
  const store = kind.fresh();
  const writer = await openApp(defineApp({}), { store });
  await writer.import(log);
  await writer.close();
  return store;
}

/** Gives the rows of a rebuild, and how much of the stream table it read. */
async function rebuilt(store: string, projection: ReturnType<typeof trails>) {
  const app = (await openApp(defineApp({ projections: [projection] }), { store, workers: false })) as App;
  const { documents } = await meterReads('log.streams')(() => app.rebuild(projection));
  const rows = await collect(app.query(projection).scan());
  return { app, chunksRead: documents, rows: Object.fromEntries(rows.map(({ id, row }) => [id, row.amounts])) };
}

function expected(log: ReturnType<typeof logOf>, idOf: (stream: string, amount: number) => string | undefined) {
  const rows: Record<string, number[]> = {};
  for (const { stream, data } of log) {
    const id = idOf(stream, data.amount);
    if (id !== undefined) (rows[id] ??= []).push(data.amount);
  }
  return rows;
}

const idIn = (category: string) => (stream: string) =>
  stream.startsWith(`${category}-`) ? stream.slice(category.length + 1) : undefined;

describe.for(stores.filter(({ available }) => available))('on the $name store', (kind) => {
  test('small categories are rebuilt from their streams, in the order of the log', async () => {
    // Many streams come up twice in a page, and there are more chunks than are put in order at once.
    const log = logOf(30, 50_000);
    const store = await storeWith(kind, log);
    const across = trails(['rare', 'rare-too', 'rarely'], { id: ({ data }) => data.amount % 3 });

    const { rows, chunksRead } = await rebuilt(store, across);

    expect(rows).toEqual(expected(log, (stream, amount) => (/^rare/.test(stream) ? String(amount % 3) : undefined)));
    expect(chunksRead).toBeGreaterThan(1_000);
    expect(chunksRead).toBeLessThan(2_500);
  });
});

test('most of the pages go unread for a small category, and the stream table for a large one', async () => {
  const log = logOf().map((event) => ({ ...event, metadata: { padding: 'x'.repeat(400) } }));
  const store = await storeWith(embedded, log);
  const pagesRead = async (category: string) => {
    const app = await openApp(defineApp({ projections: [trails([category])] }), { store, workers: false });
    return (await meterReads('log.pages')(() => app.rebuild('trails'))).documents;
  };

  expect(await pagesRead('rarely')).toBeLessThan((await pagesRead('common')) / 2);
  expect((await rebuilt(store, trails(['common']))).chunksRead).toBeLessThan(10);
});

test.for([
  { name: 'has a name longer than a key keeps', category: [LONG], idOf: idIn(LONG) },
  { name: 'is not given', category: undefined, idOf: (stream: string) => stream },
])('no event is missed where the category $name', async ({ category, idOf }) => {
  const log = logOf();
  expect((await rebuilt(await storeWith(embedded, log), trails(category))).rows).toEqual(expected(log, idOf));
});

test('the category that a projection joins is read too', async () => {
  const log = logOf(5);
  const joining = defineProjection({
    ...{ name: 'joining', version: 1, events, category: 'rarely', row: z.object({ other: z.string() }) },
    on: { Added: (_, { streamId }) => ({ other: streamId }) },
    joins: { trail: { from: trails(['rare-too']), by: 'other', copy: ['amounts'] } },
  });
  const app = await openApp(defineApp({ projections: [joining] }), { store: await storeWith(embedded, log) });

  const found = await app.query(joining).get('1', { waitFor: 'latest', timeout: 60_000 });

  expect(found?.row.trail?.amounts).toEqual(expected(log, idIn('rare-too'))['1']);
});

test('an erased stream stays out of a small category', async () => {
  const log = logOf(5);
  const store = await storeWith(embedded, log);
  await (await openApp(defineApp({}), { store })).erase('rarely-1');

  const { 1: _, ...others } = expected(log, idIn('rarely'));
  expect((await rebuilt(store, trails(['rarely']))).rows).toEqual(others);
});

test('a stream table with a gap is not trusted, and verify trusts none', async () => {
  const log = logOf(5);
  const target = await storeWith(embedded, log);
  const store = await embedded.open(target);
  await store.commit({ writes: [{ table: STREAMS, deletes: [encodeKey('rarely-1', 0)] }] });
  expect((await rebuilt(target, trails(['rarely']))).rows).toEqual(expected(log, idIn('rarely')));

  // With a whole stream gone, no gap is left to notice.
  const [{ items }] = await store.scan(STREAMS, [{ from: "'rarely-1 ", to: "'rarely-1!", limit: 1_000 }]);
  await store.commit({ writes: [{ table: STREAMS, deletes: items.map(({ key }) => key) }] });
  const { app } = await rebuilt(target, trails(['rarely']));
  expect((await app.verify('trails')).ok).toBe(false);
});
