import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { defineApp, type Activity } from 'indextable';
import { describe, expect, onTestFinished, test } from 'vitest';
import { collect, latest, openApp } from '../support/apps.js';
import { added, counters, countersWith, domain, users } from '../support/domain.js';
import { eventually, times } from '../support/outcomes.js';
import { around, failNextCommit, holdCommits } from '../support/store-spies.js';
import { stores } from '../support/stores.js';
import { testRestarts } from './restarts.js';

testRestarts({ embedded: 200, mongodb: 20 });

describe.for(stores.filter(({ available }) => available))('on the $name store', (store) => {
  test.for(['unavailable', 'outcome-unknown'] as const)('a commit that ends as %s counts once', async (code) => {
    const app = await openApp(domain, { store: store.fresh() });
    const table = app.query(counters);
    await app.import([added('a')]);
    await table.get('a', latest);

    const fault = failNextCommit('counters', code);
    await app.import([added('a'), added('a'), added('b')]);
    await eventually(() => expect(fault.happened).toBe(true));
    await app.import([added('a')]);
    expect((await table.index.byTotal.keys([], latest)).items).toEqual([
      { key: 1, count: 1 },
      { key: 4, count: 1 },
    ]);
  });

  test('live events do not make the checkpoint jump while catch-up is stalled far behind', async () => {
    const app = await openApp(domain, { store: store.fresh(), tuning: { batchEvents: 200 } });
    await app.pause(counters);
    await app.import(times(3_000, (n) => added(n % 10)));
    const gate = holdCommits('counters');
    await app.resume(counters);
    await eventually(() => expect(gate.held).toBeGreaterThan(0));

    await app.dispatch('Add', { id: '0' });
    await app.query(users).get('', latest);
    expect((await app.status()).projections[1]?.lag.events).toBe(3_001);
    gate.release();
    const totals = (await collect(app.query(counters).scan(latest))).map(({ row }) => row.total);
    expect(totals).toEqual([301, ...times(9, () => 300)]);
  });

  test('with eight processes appending, one of them slow to commit, the live tables equal a replay', async () => {
    const target = store.fresh();
    const config = defineApp({ projections: [countersWith({ partitions: 2 })] });
    const app = await openApp(config, { store: target });
    const writers = times(8, (n) => {
      const args = ['--import', 'tsx', 'test/projections/programs/append.ts', target, n === 0 ? 'slow' : 'fast'];
      return spawn(process.execPath, args, { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
    });
    onTestFinished(() => writers.forEach((writer) => writer.kill('SIGKILL')));
    await Promise.all(writers.map((writer) => once(writer, 'message')));
    for (const writer of writers) writer.disconnect();
    await eventually(() => expect(writers.map(({ exitCode }) => exitCode)).toEqual(times(8, () => 0)));

    const live = await collect(app.query(counters).scan(latest));
    expect(live).toEqual(times(5, (id) => ({ id: `${id}`, row: { total: 8 * 4 } })));
    await app.rebuild(counters);
    expect(await collect(app.query(counters).scan(latest))).toEqual(live);
  });
});

test('a wait that comes just after a failed commit does not have the next batch committed without it', async () => {
  const app = await openApp(defineApp({ projections: [counters] }));
  const table = app.query(counters);
  await table.get('a', latest);
  const [fault, commits] = [failNextCommit('counters', 'unavailable'), holdCommits('counters')];
  await app.import([added('a')]);
  await eventually(() => expect(commits.held).toBe(1));
  const { position } = await app.import([added('b')]);
  await setTimeout(100);

  // The worker's first read after the failure is that of its checkpoint.
  let waiting: Promise<unknown> | undefined;
  around('get', async (proceed, _, keys) => {
    if (!fault.happened || waiting || !keys.some((key) => key.includes('checkpoint'))) return proceed();
    waiting = table.get('b', { ...latest, waitFor: position });
    return setTimeout(200).then(proceed);
  });
  commits.release();
  await eventually(() => expect(waiting).toBeDefined());
  await waiting;
  expect((await collect(table.scan(latest))).map(({ id }) => id)).toEqual(['a', 'b']);
});

test('batches grow by themselves under load', async () => {
  const batches: Activity[] = [];
  const app = await openApp(domain, {
    onActivity: (each) => each.type === 'batch' && each.projection === 'counters' && batches.push(each),
  });
  await app.query(counters).get('0', latest);
  // However fast the machine is, events come in while a batch is being committed.
  const commits = holdCommits('counters');
  for (let round = 0; round < 100; round++) {
    await Promise.all(times(20, (n) => app.dispatch('Add', { id: `${round}-${n}` })));
  }
  commits.release();
  expect(await app.query(counters).index.byTotal.count(1, latest)).toBe(2_000);
  expect(batches.length).toBeGreaterThan(0);
  expect(batches.length).toBeLessThan(40);
});
