import { expect, onTestFinished, test } from 'vitest';
import { latest, openApp } from '../support/apps.js';
import { eventually, expectError } from '../support/outcomes.js';
import { around } from '../support/store-spies.js';
import { embedded } from '../support/stores.js';
import { expectExact } from './expectations.js';
import { dealt, failOn, statusOf, tableOf, talliesWith } from './tallies.js';

/** The first generation's partition 0 commits no rows until the result is called. */
function holdFirstPartition(): () => void {
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  around('commit', (proceed, { guards = [], writes = [] }) =>
    guards.some(({ value }) => value.generation === 1 && value.partition === 0) && writes.length > 0
      ? released.then(proceed)
      : proceed(),
  );
  onTestFinished(release);
  return release;
}

test('a wait never succeeds while one partition is held at an earlier event', async () => {
  const app = await openApp(talliesWith({ partitions: 4 }));
  const release = holdFirstPartition();
  const early = await app.import(dealt(40, 40));
  const { position } = await app.import(dealt(40, 40));
  await eventually(async () =>
    expect((await statusOf(app)).partitions.filter((each) => each.position === position)).toHaveLength(3),
  );

  await expectError(tableOf(app).index.byKind.count('tally', { waitFor: early.position, timeout: 500 }), 'timeout');
  release();
  expect(await tableOf(app).index.byKind.count('tally', latest)).toBe(40);
});

test('after one partition failed on event 40 of 150, a restart applies them all', async () => {
  const store = embedded.fresh();
  const failing = await openApp(talliesWith({ partitions: 3, onAmount: failOn(40) }), { store });
  await failing.import(dealt(150, 10));
  await expectError(tableOf(failing).index.byKind.count('tally', latest), 'halted', 'cannot add 40');
  await failing.close();

  await expectExact(await openApp(talliesWith({ partitions: 3 }), { store }));
});

test('a resume has a halted partition try again', async () => {
  let bad = 5;
  const app = await openApp(talliesWith({ onAmount: (amount) => failOn(bad)(amount) }));
  await app.import(dealt(10, 2));
  await expectError(tableOf(app).get(0, latest), 'halted');
  bad = 0;
  await app.resume('tallies');
  await expectExact(app);
});

test('going from four partitions to two while one lags skips no event', async () => {
  const store = embedded.fresh();
  const four = await openApp(talliesWith({ partitions: 4, onAmount: failOn(20) }), { store });
  await four.import(dealt(200, 30));
  await expectError(tableOf(four).index.byKind.count('tally', latest), 'halted');
  await four.close();

  const release = holdFirstPartition();
  const two = await openApp(talliesWith({ partitions: 2 }), { store });
  await two.import(dealt(60, 30));
  await eventually(async () => expect((await statusOf(two)).partitions).toHaveLength(2));
  release();
  await expectExact(two);
});
