import { readFileSync } from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { embedded } from '../support/stores.js';
import { cliOn, runCli, SHOP, tempFile } from './cli.js';

afterEach(() => void vi.unstubAllEnvs());

test('init leaves an existing config alone', async () => {
  const config = tempFile('indextable.config.ts', 'mine');
  expect(await runCli(['init', '--config', config])).toMatchObject({ exitCode: 2 });
  expect(readFileSync(config, 'utf8')).toBe('mine');
});

test.each([
  ['is missing', undefined, /no config at .*indextable init/],
  ['does not parse', 'export default {{', /could not be loaded/],
  ['needs a package', "import 'not-installed-here';", /Cannot find module 'not-installed-here'/],
  ['exports no app', 'export const app = 1;', /export default defineApp/],
  ['has a mistake', "import { defineApp } from 'indextable'; export default defineApp({ tables: [] });", /"tables"/],
])('a config that %s ends with 3', async (_, source, message) => {
  const { exitCode, stderr } = await cliOn(tempFile('config.ts', source))(['status']);
  expect({ exitCode, stderr }).toEqual({ exitCode: 3, stderr: expect.stringMatching(message) });
  expect(stderr).not.toMatch(/\n\s+at /);
});

test('the environment names the config and the store, and an option wins', async () => {
  const [fromEnvironment, fromOption] = [embedded.fresh(), embedded.fresh()];
  for (const store of [fromEnvironment, fromOption]) await cliOn(SHOP, { store }).load([]);
  vi.stubEnv('INDEXTABLE_CONFIG', SHOP).stubEnv('INDEXTABLE_STORE', fromEnvironment).stubEnv('INDEXTABLE_LOG', '');
  expect((await runCli(['status'])).stdout).toContain(fromEnvironment);
  expect((await runCli(['status', '--store', fromOption])).stdout).toContain(fromOption);
});

test.each([[['--store', 'mongo://ada:hunter2@localhost/shop']], [['--stor=mongodb://ada:hunter2@localhost/shop']]])(
  'no password shows in the error for %j',
  async (argv) => {
    const { stderr } = await runCli(['status', '--config', SHOP, ...argv]);
    expect(stderr).toContain('***@localhost');
    expect(stderr).not.toContain('hunter2');
  },
);

test('serve refuses an address beyond loopback without a token', async () => {
  expect(
    await cliOn(SHOP)(['serve', '--host', '0.0.0.0', '--port', '0'], { signal: AbortSignal.abort() }),
  ).toMatchObject({
    exitCode: 3,
    stderr: expect.stringContaining('needs a token'),
  });
});
