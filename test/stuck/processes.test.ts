import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { spawnProgram } from '../cli/cli.js';
import { collect, latest, openApp } from '../support/apps.js';
import { HOUR, shiftClock } from '../support/clock.js';
import { domain } from '../support/domain.js';
import { eventually, times } from '../support/outcomes.js';
import { embedded, stores } from '../support/stores.js';
import { startChild } from '../workers/children.js';
import { expectExact } from '../workers/expectations.js';
import { dealt, talliesWith } from '../workers/tallies.js';
import { largeRows } from './large-rows.js';

const program = (name: string) => fileURLToPath(new URL(`programs/${name}.ts`, import.meta.url));

test.skipIf(process.platform === 'win32')('on a full disk, commands fail and the process lives', async () => {
  const limited = [
    '-c',
    'ulimit -f 8192 && exec "$@"',
    'sh',
    process.execPath,
    '--import',
    'tsx',
    program('fill-disk'),
  ];
  const store = embedded.fresh();
  const { stdout } = await promisify(execFile)('sh', [...limited, store], { timeout: 110_000 });
  const outcomes: string[] = JSON.parse(stdout.trim().split('\n').at(-1)!);
  expect([...new Set(outcomes)]).toEqual(['ok', 'unavailable']);

  const stored = await collect((await openApp(domain, { store })).export());
  const acknowledged = outcomes.flatMap((outcome, n) => (outcome === 'ok' ? `counter-${n}` : []));
  expect(stored.map(({ stream }) => stream)).toEqual(acknowledged);
});

test.for(['throws', 'rejects'])('an onActivity that %s shows in the status, and stops nothing', async (how) => {
  const fail = () => {
    throw new Error('no disk for the log');
  };
  const app = await openApp(domain, { onActivity: how === 'throws' ? fail : async () => fail() });
  await app.dispatch('Add', { id: 'a' });
  expect((await app.query('counters').get('a', latest))?.row).toEqual({ total: 1 });
  expect(await app.status()).toMatchObject({ ready: true, problems: [expect.stringMatching(/onActivity.*no disk/)] });
});

describe.for(stores.filter(({ available }) => available))('on the $name store', ({ fresh }) => {
  test('a burst on large rows, after many events on none, fits a small heap', async () => {
    const store = fresh();
    const app = await openApp(largeRows, { store, workers: false });
    const each = (type: string) => times(1_500, (n) => ({ stream: `large-${n}`, type, data: {} }));
    await app.import(each('Made'));
    await app.rebuild('large');
    await app.import([...times(3_000, () => ({ stream: 'other-a', type: 'Other', data: {} })), ...each('Touched')]);
    const { ended } = spawnProgram(['--max-old-space-size=128', program('large-rows'), store]);
    expect(await ended).toMatchObject({ exitCode: 0, stdout: '{"touched":1500,"ok":true}\n' });
  });
});

test('a worker that dies is replaced, though the clock has been set back', async () => {
  const store = embedded.fresh();
  const child = await startChild({ options: { store } });
  const app = await openApp(talliesWith(), { store, workers: false });
  await app.import(dealt(10, 5));
  await expectExact(app);
  await child.kill();
  shiftClock(-HOUR);

  const successor = await openApp(talliesWith(), { store, workers: 'standby' });
  await app.import(dealt(10, 5));
  await expectExact(successor);
  await eventually(async () => expect((await successor.status()).workers).toHaveLength(1));
});
