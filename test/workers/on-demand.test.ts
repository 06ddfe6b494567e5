import { setTimeout } from 'node:timers/promises';
import { createApp, defineApp, defineProjection, type AppOptions } from 'indextable';
import { filter, firstValueFrom } from 'rxjs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import type { Commit } from '../../src/store/store.js';
import { openApp, setUps } from '../support/apps.js';
import { added, counter, countersWith, events, UNLUCKY } from '../support/domain.js';
import { expectError, eventually, times } from '../support/outcomes.js';
import { touches } from '../support/store-spies.js';
import { embedded, mongodb } from '../support/stores.js';
import { proxyMongodb } from '../support/tcp-proxy.js';
import { createWrappedApp } from '../support/wrapped-app.js';

const counters = countersWith({ partitions: 2 });
const patiently = { timeout: 60_000 };
const configOf = (projection = counters) => defineApp({ aggregates: [counter], projections: [projection] });

/** An instance whose calls to the store are counted, and can all be held back from one of them on. */
async function instance(options: AppOptions, projection = counters) {
  const state = { calls: 0, isFrozen: false, freezesAt: (_method: string, _first: unknown) => false };
  let wake = () => {};
  const woken = new Promise<void>((resolve) => (wake = resolve));
  const app = await createWrappedApp(
    configOf(projection),
    { ...options, workers: 'on-demand' },
    {
      store(method, real, args) {
        if (method === 'changes') return real(...args);
        state.calls++;
        state.isFrozen ||= state.freezesAt(method, args[0]);
        return state.isFrozen ? woken.then(() => real(...args)) : real(...args);
      },
    },
  );
  onTestFinished(() => (wake(), app.close()));
  const totalOf = async (id: string, waitFor?: string) =>
    (await app.query(projection).get(id, { waitFor, ...patiently }))?.row.total;
  return { app, state, wake, totalOf };
}

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('a query builds and catches up by itself, and leaves no lease and no work behind', async () => {
    const { app, state, totalOf } = await instance(await fresh());
    expect(await totalOf('a', (await app.dispatch('Add', { id: 'a' })).position)).toBe(1);
    await app.import(times(20, (id) => added(id, 5)));
    expect(await app.query(counters).index.byTotal.count(5, patiently)).toBe(20);
    await app.dispatch('Add', { id: 'a' });
    expect(await app.status()).toMatchObject({
      ...{ ok: true, workers: [] },
      projections: [{ state: 'live', partitions: [{ owner: null }, { owner: null }] }],
    });
    // Longer than a heartbeat.
    await eventually(async () => {
      const { calls } = state;
      await setTimeout(1_200);
      expect(state.calls).toBe(calls);
    });
  });

  test('a new instance reads its own write while another is frozen just before its commit', async () => {
    const options = await fresh();
    const first = await instance(options);
    await first.totalOf('a');
    first.state.freezesAt = (method, commit) => method === 'commit' && touches(commit as Commit, '.rows');
    await first.app.dispatch('Add', { id: 'a' });
    const frozenRead = first.totalOf('a');
    await eventually(() => expect(first.state.isFrozen).toBe(true));

    const second = await instance(options);
    const { position } = await second.app.dispatch('Add', { id: 'a', amount: 10 });
    const { calls } = second.state;
    expect(await second.totalOf('a', position)).toBe(11);
    // One that waited for the other would look again and again.
    expect(second.state.calls - calls).toBeLessThan(45);
    first.wake();
    expect(await frozenRead).toBe(11);
    expect(await second.app.verify(counters, { replay: true })).toMatchObject({ ok: true });
  });
});

test('a build that is frozen is done anew', async () => {
  const store = embedded.fresh();
  const first = await instance({ store });
  await first.app.dispatch('Add', { id: 'a' });
  first.state.freezesAt = (method) => method === 'load';
  const frozenRead = first.totalOf('a');
  await eventually(() => expect(first.state.isFrozen).toBe(true));
  expect(await (await instance({ store })).totalOf('a')).toBe(1);
  first.wake();
  expect(await frozenRead).toBe(1);
});

test.skipIf(!mongodb.available)('a transaction that a frozen instance left open is ended', async () => {
  const store = mongodb.fresh();
  const proxy = await proxyMongodb(store);
  onTestFinished(() => proxy.close());
  const first = await instance({ store: proxy.url });
  await first.totalOf('a');
  await first.app.dispatch('Add', { id: 'a' });
  const stalled = new Promise<void>((resolve) => proxy.onRequest('commitTransaction', () => resolve(proxy.stall())));
  const frozenRead = first.totalOf('a');
  await stalled;
  // MongoDB itself would end it only after a minute.
  const { app } = await instance({ store });
  expect(await app.query(counters).get('a', { timeout: 30_000 })).toMatchObject({ row: { total: 1 } });
  proxy.heal();
  expect(await frozenRead).toBe(1);
});

test('many instances that all catch up apply each event once', async () => {
  const store = embedded.fresh();
  const all = await Promise.all(times(4, () => instance({ store })));
  await Promise.all(
    all.map(async ({ app, totalOf }) => {
      for (let round = 0; round < 10; round++) {
        const { position, revision } = await app.dispatch('Add', { id: 'a' });
        expect(await totalOf('a', position)).toBeGreaterThan(revision);
      }
    }),
  );
  expect(await all[0]!.totalOf('a')).toBe(40);
});

test('a halt and a pause are heeded, and a later release gets past the halt and adds its index', async () => {
  const store = embedded.fresh();
  const { app, totalOf } = await instance({ store });
  expect(await totalOf('a', (await app.dispatch('Add', { id: 'a' })).position)).toBe(1);
  await app.pause(counters);
  const { position } = await app.dispatch('Add', { id: 'a' });
  expect(await totalOf('a')).toBe(1);
  await expectError(app.query(counters).get('a', { waitFor: position, timeout: 300 }), 'timeout');
  await app.resume(counters);
  await app.dispatch('Add', { id: 'a', amount: UNLUCKY });
  await expectError(totalOf('a', 'latest'), 'halted', 'unlucky');
  expect([await totalOf('a'), (await app.status()).ok]).toEqual([2, false]);

  const mended = defineProjection({
    ...{ name: 'counters', version: 1, events, category: 'counter', partitions: 2 },
    row: z.object({ total: z.number() }),
    on: { Added: (row, { data }) => ({ total: (row?.total ?? 0) + data.amount }) },
    indexes: { byTotal: { key: 'total' }, copied: { key: 'total', copy: 'all' } },
  });
  const later = await instance({ store }, mended as never);
  expect(await later.app.query(mended).index.copied.ids(15, patiently)).toMatchObject({ items: ['a'] });
});

test('a live query follows the log, an erasure is finished, and a worker takes the work over', async () => {
  const store = embedded.fresh();
  const [{ app, totalOf }, writer] = [await instance({ store }), await openApp(configOf(), { store, workers: false })];
  await totalOf('a');
  const pages = app.query(counters).index.byTotal.watch(1);
  let hasFirstPage = false;
  const seen = firstValueFrom(pages.pipe(filter(({ items }) => ((hasFirstPage = true), items.length > 0))));
  await eventually(() => expect(hasFirstPage).toBe(true));
  await writer.dispatch('Add', { id: 'a' });
  await seen;
  await app.erase('counter-a');
  expect(await totalOf('a')).toBeUndefined();

  await openApp(configOf(), { store });
  const batches: unknown[] = [];
  app.activity.subscribe((activity) => activity.type === 'batch' && batches.push(activity));
  expect(await totalOf('b', (await app.dispatch('Add', { id: 'b' })).position)).toBe(1);
  expect(batches).toEqual([]);
});

test('an inline projection is refused', async () => {
  const opening = createApp(configOf(countersWith({ inline: true })), {
    store: embedded.fresh(),
    workers: 'on-demand',
  });
  await expectError(opening, 'invalid-setup', 'cannot be inline on demand');
});
