import { IndexTableError, type App } from 'indextable';
import { describe, expect, test } from 'vitest';
import { latest, openApp, setUps } from '../support/apps.js';
import { eventually, expectError } from '../support/outcomes.js';
import { around } from '../support/store-spies.js';
import { embedded } from '../support/stores.js';
import { expectExact, keepWriting } from './expectations.js';
import { add, dealt, statusOf, tableOf, talliesWith } from './tallies.js';

const ownersIn = async (app: App<unknown>) => (await statusOf(app)).partitions.map(({ owner }) => owner);

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('partitions spread evenly over the workers, and a clean stop leaves no lease to run out', async () => {
    const [options, config] = [await fresh(), talliesWith({ partitions: 4 })];
    const staying = await openApp(config, options);
    const [stayingId] = (await staying.status()).workers;
    const stopWriting = keepWriting(staying, 20);
    const leaving = await openApp(config, options);
    await eventually(async () => {
      const { workers } = await staying.status();
      expect((await ownersIn(staying)).sort()).toEqual([...workers, ...workers].sort());
    });

    await leaving.close();
    expect((await staying.status()).workers).toEqual([stayingId]);
    expect((await ownersIn(staying)).filter((owner) => owner !== null && owner !== stayingId)).toEqual([]);
    await stopWriting();
    await expectExact(staying);
  });

  test('a pause holds in every process and over a restart, until a resume', async () => {
    const [options, config] = [await fresh(), talliesWith({ partitions: 2 })];
    const first = await openApp(config, options);
    const operator = await openApp(config, { ...options, workers: false });
    await operator.import([add('a')]);
    await tableOf(operator).get('a', latest);

    await operator.pause('tallies');
    await operator.import([add('a')]);
    await openApp(config, options);
    await first.close();
    await expectError(tableOf(operator).get('a', { waitFor: 'latest', timeout: 1_200 }), 'timeout');
    expect((await tableOf(operator).get('a'))?.row.count).toBe(1);
    expect((await statusOf(operator)).state).toBe('paused');

    await operator.resume('tallies');
    await expectExact(operator);
  });
});

test('a lease that could not be taken is no problem any more once the partition has gone elsewhere', async () => {
  const [store, config] = [embedded.fresh(), talliesWith()];
  const standby = await openApp(config, { store, workers: 'standby' });
  const [standbyId] = (await standby.status()).workers;
  await standby.pause('tallies');
  around('commit', (proceed, { guards = [] }) =>
    guards.some(({ value }) => value.owner === standbyId)
      ? Promise.reject(new IndexTableError('unavailable', 'The connection broke'))
      : proceed(),
  );
  await standby.resume('tallies');
  await eventually(async () => expect((await standby.status()).problems.join()).toContain('lease'));

  await (await openApp(config, { store })).import(dealt(10, 3));
  await eventually(async () => expect((await standby.status()).problems).toEqual([]));
  await expectExact(standby);
});
