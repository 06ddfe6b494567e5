import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Dice } from '../chaos/dice.js';
import { bump, checkpoints, entries, everything, getOne, numbered, rows, tables } from '../store/fixtures.js';
import { compareWithMap, steps } from '../store/model.js';
import type { Mishap } from '../support/azure/service-proxy.js';
import { seed } from '../support/seed.js';
import { freshStore, openPort, type Route } from './proxied.js';

function strikeAtRandom(route: Route, mishaps: readonly Mishap[], oneIn: number) {
  const dice = new Dice(`${seed}/${mishaps.join()}`);
  route.onRequest = () => (dice.oneIn(oneIn) ? dice.pick(mishaps) : undefined);
}

test('it answers like a sorted Map amid empty replies and throttling', async () => {
  const route = await freshStore().route();
  strikeAtRandom(route, ['empty', 'empty', 'empty', 'busy'], 6);
  const store = await openPort(route.store);
  for (const [at, script] of fc.sample(steps, { seed, numRuns: 3 }).entries()) {
    const spread = (['none', 'range', 'none'] as const)[at]!;
    await compareWithMap(store, { name: `indextable.${at}`, spread, reversed: at ? 'often' : 'seldom' }, script);
  }
});

test.for(['hash', 'range'] as const)(
  'keys that share a first part are all found in a table spread by %s',
  async (spread) => {
    const [store, items] = [await openPort(freshStore().direct), numbered(40, '0 ')];
    const table = { name: 'indextable.parts', spread };
    await store.commit({ guards: [bump('absent')], writes: [{ table, inserts: items }] });
    expect(
      await store.get(
        table,
        items.map(({ key }) => key),
      ),
    ).toEqual(items.map(({ value }) => value));
  },
);

test('amid lost requests and replies, each commit of a lone writer happens once and says so', async () => {
  const route = await freshStore().route();
  strikeAtRandom(route, ['lost-reply', 'lost-request', 'timed-out', 'busy'], 5);
  const store = await openPort(route.store);
  await store.createTables(tables);
  await store.load(rows, numbered(300, 'loaded'));
  for (let version = 0; version < 20; version++) {
    const [inserts, deletes] = [numbered(2, `${version} `), numbered(1, `${version - 1} `).map(({ key }) => key)];
    const writes = version % 2 ? [] : [{ table: entries, inserts, deletes }];
    expect(await store.commit({ guards: [bump(version || 'absent')], writes })).toBe('committed');
  }
  expect(await getOne(store, checkpoints, 'counter')).toEqual({ version: 20 });
  expect([await store.count(rows, everything), await store.count(entries, everything)]).toEqual([300, 20]);
});

test('a commit is in doubt, and no conflict, where its reply was lost and another has followed it', async () => {
  const place = freshStore();
  const route = await place.route();
  const [store, other] = [await openPort(route.store), await openPort(place.direct)];
  await store.commit({ guards: [bump('absent')] });
  route.onRequest = () => {
    route.onRequest = () => other.commit({ guards: [bump(2)] }).then(() => undefined);
    return 'lost-reply';
  };
  await expect(store.commit({ guards: [bump(1)] })).rejects.toMatchObject({ code: 'outcome-unknown' });
  expect(await getOne(other, checkpoints, 'counter')).toEqual({ version: 3 });
});

test.for([
  ['busy', 'unavailable', undefined],
  ['timed-out', 'outcome-unknown', { version: 1 }],
] as const)('a service that stays %s makes a commit %s', async ([mishap, code, stored]) => {
  const place = freshStore();
  const route = await place.route();
  const store = await openPort(route.store, { retryMs: 300 });
  await store.createTables([checkpoints]);
  route.onRequest = () => mishap;
  await expect(store.commit({ guards: [bump('absent')] })).rejects.toMatchObject({ code });
  await expect(store.get(checkpoints, ['counter'])).rejects.toMatchObject({ code: 'unavailable' });
  expect(await getOne(await openPort(place.direct), checkpoints, 'counter')).toEqual(stored);
});

test('a request that gets no answer ends at its deadline', async () => {
  const route = await freshStore().route();
  const store = await openPort(route.store, { requestMs: 2_000, retryMs: 0 });
  route.onRequest = () => setTimeout(60_000, undefined, { ref: false });
  await expect(store.listTables()).rejects.toThrow('no answer in time');
});

test('a table whose name is still being deleted is waited for, and starts empty', async () => {
  const route = await freshStore().route();
  const store = await openPort(route.store);
  await store.load(rows, numbered(3));
  route.deletingMs = 700;
  let creations = 0;
  route.onRequest = ({ kind }) => void (creations += Number(kind === 'create-table'));
  await store.dropTable(rows.name);
  await store.createTables([rows]);
  await store.load(rows, numbered(1));
  expect(creations).toBeGreaterThan(1);
  expect(await store.count(rows, everything)).toBe(1);
});
