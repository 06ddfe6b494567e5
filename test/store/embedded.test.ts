import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { FORMAT_KEY } from '../../src/store/embedded/table-list.js';
import { openEnvironment } from '../../src/store/embedded/environment.js';
import { FORMAT_VERSION } from '../../src/store/store.js';
import { embedded } from '../support/stores.js';
import { checkpoints, everything, getOne, guardedWrite, numbered, rows } from './fixtures.js';

describe('an embedded store', () => {
  it('refuses a file as its folder', async () => {
    const file = join(embedded.fresh(), 'file');
    writeFileSync(file, '');
    await expect(embedded.open(file)).rejects.toMatchObject({ code: 'invalid-setup' });
  });

  it('records its format, and refuses a newer one', async () => {
    const folder = embedded.fresh();
    await (await embedded.open(folder)).close();
    const { database, release } = await openEnvironment(folder);
    expect(database.get(FORMAT_KEY)).toBe(String(FORMAT_VERSION));
    await database.put(FORMAT_KEY, String(FORMAT_VERSION + 1));
    await release();
    await expect(embedded.open(folder)).rejects.toMatchObject({
      code: 'invalid-setup',
      message: expect.stringContaining('Upgrade'),
    });
  });

  it('opens and closes on one folder while another store there is writing', async () => {
    const folder = join(embedded.fresh(), 'new', 'with.dot');
    const writer = await embedded.open(folder);
    const loading = writer.load(rows, numbered(30_000));
    for (let round = 0; round < 5; round++) await (await embedded.open(folder)).close();
    await loading;
    const [, reopened] = await Promise.all([writer.close(), embedded.open(folder)]);
    expect(await reopened.count(rows, everything)).toBe(30_000);
  });

  it('lets others commit while it drops a large table', async () => {
    const store = await embedded.open();
    const large = { ...rows, name: 'indextable.large' };
    await store.load(large, numbered(50_000));
    const dropping = store.dropTable(large.name);
    await store.commit(guardedWrite('absent'));
    expect(await store.count(large, everything)).toBeGreaterThan(0);
    await dropping;
    expect(await store.count(large, everything)).toBe(0);
    expect(await getOne(store, checkpoints, 'counter')).toEqual({ version: 1 });
  });
});

const IN_A_CONTAINER = ['--pid', '--fork', '--kill-child'];

it.skipIf(spawnSync('unshare', [...IN_A_CONTAINER, 'true']).status !== 0)(
  'refuses a process with the same id as one in another container, and says so',
  async () => {
    const folder = embedded.fresh();
    const openInContainer = async () => {
      const program = [process.execPath, '--import', 'tsx', 'test/store/programs/stay-open.ts', folder];
      const child = spawn('unshare', [...IN_A_CONTAINER, ...program]);
      onTestFinished(() => void child.kill('SIGKILL'));
      return String((await once(child.stdout, 'data'))[0]);
    };
    expect(await openInContainer()).toBe('open\n');
    expect(await openInContainer()).toContain('another container has it open under the same id, 1,');
  },
);
