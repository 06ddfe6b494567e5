import { setTimeout } from 'node:timers/promises';
import { IndexTableError, type BuildProgress } from 'indextable';
import { describe, expect, test } from 'vitest';
import { latest, openApp, setUps } from '../support/apps.js';
import { eventually, expectError } from '../support/outcomes.js';
import { around } from '../support/store-spies.js';
import { embedded, mongodb } from '../support/stores.js';
import { startChild } from '../workers/children.js';
import { expectExact, keepWriting, repeatedly } from '../workers/expectations.js';
import { add, dealt, statusOf, tableOf, talliesWith } from '../workers/tallies.js';
import { gateBuild } from './gate.js';
import { generationsIn } from './generations.js';

const config = talliesWith({ partitions: 2 });

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('no read misses a row or its own write, all through rebuilds under writes', async () => {
    const options = await fresh();
    const [app, client] = [await openApp(config, options), await openApp(config, { ...options, workers: false })];
    await app.import(dealt(1_000, 200));
    await expectExact(client);

    const stopWriting = keepWriting(app, 200);
    const stopReading = repeatedly(async (round) => {
      expect(await tableOf(client).index.byKind.count('tally')).toBe(200);
      const { position } = await client.import([add(0, 1e6 + round)]);
      const { length } = (await tableOf(client).index.byKind.list('tally', { limit: 500 })).items;
      const found = await tableOf(client).get(0, { ...latest, waitFor: position });
      expect([length, found!.row.total >= 1e6 * (round + 1) - 1e5]).toEqual([200, true]);
    });
    for (let round = 0; round < 3; round++) await app.rebuild('tallies');
    expect(await stopReading()).toBeGreaterThan(0);
    await stopWriting();

    expect((await statusOf(client)).generation).toBe(4);
    await expectExact(client);
  });

  test('two rebuilds that start at once make one generation', async () => {
    const options = await fresh();
    const apps = [await openApp(config, options), await openApp(config, options)];
    await apps[0]!.import(dealt(500, 50));
    await Promise.all(apps.map((app) => app.rebuild('tallies')));
    expect((await statusOf(apps[0]!)).generation).toBe(2);
    await expectExact(apps[1]!);
  });
});

test('rows that do not fit in memory go through the store, and come out the same', async () => {
  const spilled = new Set<string>();
  around('scan', (proceed, { name }, scans) => {
    if (name.endsWith('.spill')) spilled.add(scans[0]!.from);
    return proceed();
  });
  const app = await openApp(config, { tuning: { rebuildBytes: 20_000 } });
  await app.import(dealt(9_000, 3_000));
  await app.rebuild('tallies');
  expect(spilled.size).toBeGreaterThanOrEqual(16);
  await expectExact(app);
});

test('a rebuild that is stopped while a bucket spills again leaves no write on its way', async () => {
  const app = await openApp(config, { workers: false, tuning: { rebuildBytes: 20_000 } });
  // The first events fill each bucket's memory, and the last row's then fill pages of a second spill.
  const events = [...dealt(3_000, 3_000), ...Array.from({ length: 500 }, () => add('last'))];
  await app.import(events.map((event) => ({ ...event, metadata: { text: 'x'.repeat(5_000) } })));
  const stop = new AbortController();
  let onTheirWay = 0;
  around('load', async (proceed, { name }, items) => {
    const isLargeSecondSpill = ({ key, value }) => key.includes(',') && value.events.join().length > 500_000;
    if (!name.endsWith('.spill') || ![...items].some(isLargeSecondSpill)) return proceed();
    stop.abort();
    onTheirWay++;
    await setTimeout(500).then(proceed);
    onTheirWay--;
  });

  await expectError(app.rebuild('tallies', { signal: stop.signal }), 'aborted');
  expect(onTheirWay).toBe(0);
});

test('a rebuild reports its progress, to its caller and in the status of other processes', async () => {
  const store = embedded.fresh();
  const [app, other] = [await openApp(config, { store }), await openApp(config, { store, workers: false })];
  await app.import(dealt(3_000, 10));
  const heard: BuildProgress[] = [];
  let switches = 0;
  around('commit', async (proceed, commit) => {
    // The switch is the one commit that guards both the catalog and the checkpoints.
    if ((commit.guards ?? []).length <= 2) return proceed();
    await eventually(async () => expect((await statusOf(other)).rebuild).toEqual(heard.at(-1)));
    switches++;
    return proceed();
  });
  await app.rebuild('tallies', { onProgress: (progress) => heard.push(progress) });

  expect(switches).toBeGreaterThan(0);
  expect([...new Set(heard.map(({ phase }) => phase))]).toEqual(['replaying', 'writing', 'catching-up']);
  expect(heard.at(-1)).toMatchObject({ generation: 2, events: 3_000, totalEvents: 3_000 });
  expect((await statusOf(other)).rebuild).toBeNull();
});

test.for(['its signal', 'another process'])('a rebuild that %s cancels leaves nothing behind', async (canceller) => {
  const store = embedded.fresh();
  const [app, other] = [await openApp(config, { store }), await openApp(config, { store, workers: false })];
  await app.import(dealt(100, 10));
  const [gate, stop] = [gateBuild(2), new AbortController()];
  const outcome = expectError(app.rebuild('tallies', { signal: stop.signal }), 'aborted');
  await gate.reached;
  if (canceller === 'its signal') stop.abort();
  else expect(await other.cancelRebuild('tallies')).toBe(true);
  gate.open();
  await outcome;

  expect(await (await generationsIn(embedded, store))()).toEqual([1]);
  expect(await other.cancelRebuild('tallies')).toBe(false);
  await expectExact(app);
});

test('a rebuild that is killed half-way is swept, and the next one completes', async () => {
  const kind = mongodb.available ? mongodb : embedded;
  const store = kind.fresh();
  const [app, generations] = [await openApp(config, { store }), await generationsIn(kind, store)];
  await app.import(dealt(4_000, 1_000));
  const options = { store, workers: false, tuning: { rebuildBytes: 20_000 } };
  const child = await startChild({ options, variant: { partitions: 2 }, trap: { amount: 3_500, signal: 'SIGKILL' } });
  child.tell('rebuild');
  await child.exited;
  expect(await generations()).toEqual([1, 2]);

  await app.rebuild('tallies');
  expect((await statusOf(app)).generation).toBe(3);
  expect(await generations()).not.toContain(2);
  await expectExact(app);
});

test('a rebuild that an outage cuts short, clean-up and all, does not block the next', async () => {
  const store = embedded.fresh();
  const [app, other] = [await openApp(config, { store, workers: false }), await openApp(config, { store })];
  await app.import(dealt(100, 10));
  let isDown = false;
  const unlessDown = <Result>(proceed: () => Promise<Result>) =>
    isDown ? Promise.reject(new IndexTableError('unavailable', 'The connection broke')) : proceed();
  around('commit', unlessDown);
  around('scan', unlessDown);
  await expectError(app.rebuild('tallies', { onProgress: () => (isDown = true) }), 'unavailable');
  isDown = false;

  await other.rebuild('tallies', { signal: AbortSignal.timeout(60_000) });
  await eventually(async () => expect((await app.status()).problems).toEqual([]));
  await expectExact(app);
});
