import { expect, test } from 'vitest';
import { SNAPSHOTS } from '../../src/commands/snapshots.js';
import { openApp } from '../support/apps.js';
import { added, counter } from '../support/domain.js';
import { freshLogServer } from '../support/logs.js';
import { times } from '../support/outcomes.js';
import { failNextCommit } from '../support/store-spies.js';
import { embedded } from '../support/stores.js';
import { countedApp, testLongStream } from './long-stream.js';

testLongStream(5_000);

/** Writing or reading a snapshot runs the handler twice on a sample event. */
const PROBE = 2;

async function storeWithSnapshot(log?: string) {
  const options = { store: embedded.fresh(), log };
  const app = await openApp(countedApp(1).config, options);
  await app.import(times(500, () => added('a')));
  await app.load(counter, 'a');
  await app.close();
  return options;
}

async function loadCold({ config, folded }: ReturnType<typeof countedApp>, options: { store: string; log?: string }) {
  const { state } = await (await openApp(config, options)).load(counter, 'a');
  return { total: state?.total, folded: folded.events };
}

test('a snapshot is used only under the snapshotVersion that made it', async () => {
  const options = await storeWithSnapshot();
  expect(await loadCold(countedApp(1), options)).toEqual({ total: 500, folded: PROBE });
  expect(await loadCold(countedApp(undefined), options)).toEqual({ total: 500, folded: 500 });
  expect(await loadCold(countedApp(2, 10), options)).toEqual({ total: 5_000, folded: 500 + 2 * PROBE });
});

test('commands keep the snapshot near the end of their stream', async () => {
  const options = await storeWithSnapshot();
  const app = await openApp(countedApp(1).config, options);
  await Promise.all(times(350, () => app.dispatch('Add', { id: 'a' })));
  expect(await loadCold(countedApp(1), options)).toEqual({ total: 850, folded: 50 + PROBE });
});

test('a snapshot also serves an app that has not yet seen the events behind it', async () => {
  const options = { store: embedded.fresh() };
  const { config, folded } = countedApp(1);
  const writer = await openApp(countedApp(1).config, options);
  await writer.import(times(500, () => added('a')));
  const idle = await openApp(config, options);
  await idle.dispatch('Add', { id: 'other' });
  await writer.import(times(100, () => added('a')));
  await writer.load(counter, 'a');

  expect(await idle.dispatch('Add', { id: 'a' })).toMatchObject({ revision: 600 });
  expect(folded.events).toBeLessThan(10);
});

test('snapshots may be deleted, or fail to be stored', async () => {
  const options = await storeWithSnapshot();
  await (await embedded.open(options.store)).dropTable(SNAPSHOTS.name);
  const fault = failNextCommit(SNAPSHOTS.name, 'unavailable');
  expect(await loadCold(countedApp(1), options)).toEqual({ total: 500, folded: 500 + PROBE });
  expect(fault.happened).toBe(true);
});

test('a snapshot of another log is not used', async () => {
  const { store } = await storeWithSnapshot((await freshLogServer()).url);
  const log = (await freshLogServer()).url;
  await (await openApp(countedApp(undefined).config, { log })).import(times(600, () => added('a', 2)));
  expect(await loadCold(countedApp(1), { store, log })).toEqual({ total: 1_200, folded: 600 + 2 * PROBE });
});
