import { expect, test } from 'vitest';
import { latest, openApp } from '../support/apps.js';
import { eventually, times } from '../support/outcomes.js';
import { embedded, mongodb, stores } from '../support/stores.js';
import { startChild } from './children.js';
import { expectExact } from './expectations.js';
import { timeTakeover } from './takeover.js';
import { add, dealt, statusOf, tableOf, talliesWith } from './tallies.js';

const available = stores.filter(({ available }) => available);

test.for(available)('a worker killed inside 1,000 events loses and doubles none, on $name', async ({ fresh }) => {
  const store = fresh();
  const options = { store, tuning: { batchEvents: 100 } };
  const child = await startChild({ options, trap: { amount: 555, signal: 'SIGKILL' } });
  const writer = await openApp(talliesWith(), { store, workers: false });
  await writer.import(dealt(1_000, 7));
  await child.exited;
  const { lag } = await statusOf(writer);
  expect(lag.events).toBeGreaterThan(445);
  expect(lag.events).toBeLessThan(1_000);

  await expectExact(await openApp(talliesWith(), { store }));
});

test.runIf(mongodb.available)('a worker that wakes after another took over cannot write what it held', async () => {
  const store = mongodb.fresh();
  const [placed, cancelled] = [1, 2];
  const child = await startChild({ options: { store }, trap: { amount: placed, signal: 'SIGSTOP' } });
  const app = await openApp(talliesWith(), { store, workers: 'standby' });
  const sleeper = await eventually(async () => (await statusOf(app)).partitions[0]!.owner ?? expect.unreachable());
  await app.import([add('order', placed)]);
  await eventually(async () => expect((await app.status()).workers).not.toContain(sleeper));
  await app.import([add('order', cancelled)]);
  expect((await tableOf(app).get('order', latest))?.row.last).toBe(cancelled);

  // Paused, so that no later batch can paper over a stale write.
  await app.pause('tallies');
  child.signal('SIGCONT');
  await eventually(async () => expect((await app.status()).workers).toContain(sleeper));
  await app.pause('tallies');
  expect((await tableOf(app).get('order'))?.row.last).toBe(cancelled);
  await app.resume('tallies');
  await eventually(async () => expect((await statusOf(app)).partitions[0]!.owner).toBe(sleeper));
  await expectExact(app);
});

test.runIf(mongodb.available).for(['a worker inside a transaction', 'a writer inside a transaction'] as const)(
  'the others go on within seconds of a kill -9 of %s',
  async (victim) => void (await timeTakeover(mongodb.fresh(), victim)),
);

test.for([mongodb.available ? mongodb : embedded])(
  'four processes that start at once on an empty store share one generation',
  async ({ fresh }) => {
    const [store, variant] = [fresh(), { partitions: 4 }];
    await Promise.all(times(4, () => startChild({ options: { store }, variant })));
    const app = await openApp(talliesWith(variant), { store, workers: false });
    await app.import(dealt(100, 20));
    await expectExact(app);
    await eventually(async () => {
      const { workers, projections } = await app.status();
      expect(workers).toHaveLength(4);
      expect(projections[0]!.partitions.map(({ owner }) => owner).sort()).toEqual(workers);
    });
    expect((await statusOf(app)).generation).toBe(1);
  },
);
