import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { MongoClient } from 'mongodb';
import { describe, expect, test } from 'vitest';
import { azureTablesOf } from '../support/azure/tables-of.js';
import { freshLogServer } from '../support/logs.js';
import { embedded, stores } from '../support/stores.js';
import { cliOn, MAIN, registered, SHOP, spawnProgram, tempFile } from './cli.js';

async function tracesOf(store: string): Promise<unknown[]> {
  if (store.includes('TablePrefix=')) return azureTablesOf(store);
  if (!store.includes('://')) return readdirSync(store);
  const client = new MongoClient(store);
  return client
    .db()
    .collections()
    .finally(() => client.close());
}

describe.for(stores.filter(({ available }) => available))('on the $name store', ({ fresh }) => {
  test('no command that only reads or steers creates a store, so a typo replaces no backup', async () => {
    const cli = cliOn(SHOP, { store: fresh() });
    const backup = tempFile('backup.jsonl', 'precious');
    const commands = ['status', 'query users', 'verify', 'advise users', 'parked list users', 'pause users', 'drop x'];
    for (const argv of [['export', '--force', backup], ...commands.map((command) => command.split(' '))]) {
      expect(await cli(argv), argv[0]).toMatchObject({ exitCode: 3, stderr: expect.stringContaining('no store yet') });
    }
    expect([readFileSync(backup, 'utf8'), await tracesOf(cli.store)]).toEqual(['precious', []]);
  });

  test('a store whose log is EventStoreDB is not given an empty one when --log is forgotten', async () => {
    const store = fresh();
    await cliOn(SHOP, { store, log: (await freshLogServer()).url }).load([registered(1)]);
    for (const argv of [
      ['export'],
      ['dispatch', 'RegisterUser', JSON.stringify({ userId: '1', ...registered(1).data })],
    ]) {
      expect(await cliOn(SHOP, { store })(argv)).toMatchObject({
        exitCode: 3,
        stderr: expect.stringContaining('--log'),
      });
    }
  });
});

test('what a .env that the config loads sets is heeded: the store, and the token', async () => {
  const store = embedded.fresh();
  const config = tempFile(
    'indextable.config.ts',
    `process.loadEnvFile();\nexport { default } from ${JSON.stringify(SHOP)};`,
  );
  const cwd = dirname(config);
  writeFileSync(join(cwd, '.env'), `INDEXTABLE_STORE=${store}\nINDEXTABLE_TOKEN=sesame\nINDEXTABLE_PORT=0\n`);
  const env = { TSX_TSCONFIG_PATH: join(dirname(MAIN), '../../tsconfig.json') };
  const input = JSON.stringify({ userId: '1', ...registered(1).data });
  expect(await spawnProgram([MAIN, 'dispatch', 'RegisterUser', input], { cwd, env }).ended).toMatchObject({
    exitCode: 0,
  });
  expect(existsSync(join(cwd, '.indextable'))).toBe(false);
  expect(await cliOn(SHOP, { store }).text(['export'])).toContain('user1@example.com');

  const [url] = await spawnProgram([MAIN, 'serve'], { cwd, env }).printed(/http:\S+/);
  expect((await fetch(`${url}/status`)).status).toBe(401);
});
