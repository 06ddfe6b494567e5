import type { Activity } from 'indextable';
import { filter, firstValueFrom } from 'rxjs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { latest, openApp } from '../support/apps.js';
import { eventually } from '../support/outcomes.js';
import { embedded } from '../support/stores.js';
import { expectExact } from './expectations.js';
import { add, dealt, statusOf, tableOf, talliesWith } from './tallies.js';

const unhandled = { stream: 'visit-1', type: 'Visited', data: {} };

function spinFor(ms: number): void {
  for (const until = performance.now() + ms; performance.now() < until;);
}

test('a worker with a backlog commits about once a second', async () => {
  const store = embedded.fresh();
  const writer = await openApp(talliesWith(), { store, workers: false });
  await writer.rebuild('tallies');
  await writer.import(dealt(25_000, 10));

  let commits = 0;
  const onActivity = ({ type }: Activity) => void (commits += Number(type === 'batch'));
  const startedAt = performance.now();
  const worker = await openApp(talliesWith({ onAmount: () => spinFor(0.1) }), { store, onActivity });
  await tableOf(worker).get(0, latest);

  expect(commits).toBeGreaterThan(1);
  expect(commits).toBeLessThanOrEqual(1 + (performance.now() - startedAt) / 1_000);
  await expectExact(writer);
});

test('a checkpoint passes events that change no row, though nobody waits for it', async () => {
  const app = await openApp(talliesWith());
  await tableOf(app).get(0, latest);
  const { position } = await app.import([unhandled]);
  await eventually(async () => expect((await statusOf(app)).partitions[0]!.position).toBe(position));
});

test.for([
  ['changes a row', add(0)],
  ['changes no row', unhandled],
] as const)('a query waits out no timer for an event that %s', async ([, event]) => {
  const app = await openApp(talliesWith());
  // The first wait is for the build, and the second for the worker.
  await tableOf(app).get(0, latest);
  await tableOf(app).get(0, { waitFor: (await app.import([add(0)])).position });
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());

  const { position } = await app.import([event]);
  expect(await tableOf(app).get(0, { waitFor: position })).toBeDefined();
});

test('after a burst, events are gathered into one commit, which a waiting query brings forward', async () => {
  const app = await openApp(talliesWith());
  await tableOf(app).get(0, latest);
  await tableOf(app).get(0, { waitFor: (await app.import([add(0)])).position });
  // The pause after a burst then never ends by itself.
  vi.useFakeTimers({ toFake: ['setInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const batches = app.activity.pipe(filter((activity) => activity.type === 'batch'));
  await Promise.all([firstValueFrom(batches), app.import(dealt(20, 10))]);

  const sizes: number[] = [];
  batches.subscribe(({ events }) => sizes.push(events));
  for (let id = 0; id < 5; id++) await app.import([add(id)]);
  await tableOf(app).get(0, latest);
  await eventually(() => expect(sizes).toEqual([5]));
});
