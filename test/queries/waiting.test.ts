import { defineApp } from 'indextable';
import { describe, expect, test } from 'vitest';
import { toPosition } from '../../src/log/position.js';
import { latest, openApp, setUps } from '../support/apps.js';
import { added, commandsOnly, counter, counters, countersWith, domain, users } from '../support/domain.js';
import { expectError, times } from '../support/outcomes.js';
import { embedded } from '../support/stores.js';

const after = ({ position }: { position: string }) => ({ ...latest, waitFor: position });

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('a wait reads its own write in any app, also from the 9th event to the 10th', async () => {
    const options = await fresh();
    const config = defineApp({ aggregates: [counter], projections: [countersWith({ partitions: 3 })] });
    await openApp(config, options);
    const app = await openApp(config, { ...options, workers: false });
    for (let total = 1; total <= 12; total++) {
      const result = await app.dispatch('Add', { id: 'a' });
      const wait = total % 3 === 0 ? latest : after(result);
      expect((await app.query(counters).index.byTotal.ids(total, wait)).items).toEqual(['a']);
    }
  });

  test('a wait ends, and the lag is zero, when the log ends in events that the projection ignores', async () => {
    const app = await openApp(domain, await fresh());
    await app.dispatch('Register', { id: 'ada', email: 'a@x' });
    const last = await app.import(times(50, added));

    expect(await app.query(users).get('ada', after(last))).toBeDefined();
    expect((await app.status()).projections[0]).toMatchObject({ name: 'users', state: 'live', lag: { events: 0 } });
  });

  test('while a projection is paused a query is stale, and a wait times out although writes keep coming', async () => {
    const app = await openApp(domain, await fresh());
    await app.query(counters).get('a', after(await app.dispatch('Add', { id: 'a' })));
    await app.pause(counters);
    const { position } = await app.dispatch('Add', { id: 'a' });
    expect((await app.query(counters).get('a'))?.row.total).toBe(1);

    // A wait that ignored its own timeout would end after this one, which has the default and starts first.
    const stop = new AbortController();
    const patient = expectError(app.query(counters).get('a', { waitFor: position, signal: stop.signal }), 'aborted');
    let isWaiting = true;
    const wait = app.query(counters).get('a', { waitFor: position, timeout: 500 });
    const timedOut = expectError(wait, 'timeout', `${position} within 500 ms`).finally(() => (isWaiting = false));
    while (isWaiting) await app.dispatch('Add', { id: 'b' });
    await timedOut;
    stop.abort();
    await patient;

    const resumed = app.query(counters).get('a', after({ position }));
    await app.resume(counters);
    expect((await resumed)?.row.total).toBe(2);
  });
});

test('positions compare exactly, also past the largest safe number', async () => {
  const positions = [0n, 9n, 10n, 2n ** 53n, 2n ** 53n + 1n, 2n ** 64n - 1n].map(toPosition);
  expect([...new Set(positions)].sort()).toEqual(positions);
  expect(toPosition(0)).toBe(toPosition(0n));

  const app = await openApp(domain);
  await app.import(times(10, added));
  await expectError(app.query(counters).get(0, { waitFor: positions[4], timeout: 100 }), 'timeout', '9007199254740993');
});

test('a signal ends a wait, and so does closing the app', async () => {
  const app = await openApp(domain);
  const never = after({ position: toPosition(99) });
  await expectError(app.query(users).get('a', { signal: AbortSignal.abort() }), 'aborted');
  const stop = new AbortController();
  const stopped = expectError(app.query(users).get('a', { ...never, signal: stop.signal }), 'aborted');
  await app.query(users).get('a', latest);
  stop.abort();
  await stopped;
  await Promise.all([expectError(app.query(users).get('a', never), 'closed'), app.close()]);
});

test('a projection that nobody has built is not ready, and a waiting query gets it whole once it is', async () => {
  const store = embedded.fresh();
  await (await openApp(commandsOnly, { store })).import(times(3_000, added));
  const { byTotal } = (await openApp(domain, { store, workers: false })).query(counters).index;
  await expectError(byTotal.count(1, { timeout: 500 }), 'not-ready', 'is not built yet');

  const counted = byTotal.count(1, { timeout: 60_000 });
  await openApp(domain, { store });
  expect(await counted).toBe(3_000);
});
