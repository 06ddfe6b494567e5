import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import shop from '../../examples/shop/indextable.config.js';
import { openApp } from '../support/apps.js';
import { embedded } from '../support/stores.js';
import {
  cliOn,
  fromLines,
  MAIN,
  manyUsers,
  registered,
  SHOP,
  spawnProgram,
  tempFile,
  TICKETS,
  toLines,
} from './cli.js';

test('--help loads no package but commander', async () => {
  const hook = tempFile(
    'hook.mjs',
    `import { writeSync } from 'node:fs';
     export function load(url, context, next) { writeSync(2, url + '\\n'); return next(url, context); }`,
  );
  const register = `data:text/javascript,import { register } from 'node:module'; register('file://${hook}');`;
  const { exitCode, stdout, stderr } = await spawnProgram(['--import', register, MAIN, '--help']).ended;
  expect([exitCode, stdout]).toEqual([0, expect.stringContaining('dispatch')]);
  const packages = new Set(stderr.match(/(?<=node_modules\/)[^/]+/g));
  expect([...packages].filter((name) => name !== 'commander')).toEqual(['@commander-js']);
  expect(stderr).not.toContain('src/app/');
});

test('in an empty folder, init gives a config that works, and a changed index is built', async () => {
  const cwd = embedded.fresh();
  const indextable = (...argv: string[]) => spawnProgram([MAIN, ...argv], { cwd, env: { NODE_PATH: '' } }).ended;
  const { stdout } = await indextable('init');
  expect(stdout).toContain('also need indextable and zod');
  const [, name, input] = /dispatch (\w+) '(.*)'/.exec(stdout)!;
  expect(await indextable('dispatch', name!, input!)).toMatchObject({ exitCode: 0, stderr: '' });
  expect((await indextable('query', 'users', 'byCity', 'London')).stdout).toMatch(/u1 +Ada +London/);

  const config = join(cwd, 'indextable.config.ts');
  writeFileSync(config, readFileSync(config, 'utf8').replace("key: 'city',", "key: 'city', caseless: true,"));
  expect((await indextable('query', 'users', 'byCity', 'LONDON')).stdout).toMatch(/u1 +Ada +London/);
});

test('serve takes its token from the environment, and on SIGTERM finishes the request under way', async () => {
  const server = spawnProgram([MAIN, 'serve', '--port', '0', ...cliOn(TICKETS).options], {
    env: { INDEXTABLE_TOKEN: 'sesame' },
  });
  const [url] = await server.printed(/http:\S+/);
  const open = (token: string) =>
    fetch(`${url}/commands/Open`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', authorization: `Bearer ${token}` },
      body: JSON.stringify({ id: 't', office: '1', thinkMs: 1_500 }),
    });
  expect((await open('wrong')).status).toBe(401);
  const underWay = open('sesame');
  await server.printed(/thinking/);
  // Under npx a signal comes twice.
  server.child.stderr.once('data', () => server.child.kill('SIGTERM'));
  const { exitCode, stderr } = await server.stop('SIGTERM');
  expect([exitCode, await (await underWay).json()]).toMatchObject([0, { stream: 'ticket-t' }]);
  expect(fromLines(stderr)).toContainEqual(expect.objectContaining({ msg: 'Stopping' }));
});

test('worker projects until SIGINT, and then gives its work up', async () => {
  const cli = cliOn(SHOP);
  const worker = spawnProgram([MAIN, 'worker', ...cli.options]);
  await worker.printed(/Projecting/);
  await cli.load([registered(1)]);
  const count = () => cli.json(['query', 'users', 'byCity', '--count', '--stale']);
  await expect.poll(count, { timeout: 60_000, interval: 200 }).toEqual({ count: 1 });
  expect(await worker.stop('SIGINT')).toMatchObject({ exitCode: 0 });
  expect((await cli.json(['status'])).workers).toEqual([]);
});

test('a reader that closes the pipe causes no error', async () => {
  const cli = cliOn(SHOP);
  await cli.load(Array.from({ length: 40 }, () => ({ stream: 'note-1', type: 'Noted', data: 'x'.repeat(100_000) })));
  const { child, ended } = spawnProgram([MAIN, 'export', ...cli.options]);
  await once(child.stdout, 'data');
  child.stdout.destroy();
  expect(await ended).toMatchObject({ exitCode: 0, stderr: '' });
});

test('an endless line is refused under a 256 MiB heap, having read little of it', async () => {
  const { child, ended } = spawnProgram(['--max-old-space-size=256', MAIN, 'import', ...cliOn(SHOP).options]);
  let mebibytes = 0;
  function* endless() {
    for (; ; mebibytes++) yield Buffer.alloc(2 ** 20, 'x');
  }
  Readable.from(endless(), { objectMode: false })
    .pipe(child.stdin)
    .on('error', () => undefined);
  expect(await ended).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('Line 1: longer than') });
  expect(mebibytes).toBeLessThan(16);
});

test('an import that was killed is finished by running it again', async () => {
  const cli = cliOn(SHOP);
  const events = manyUsers(400).map((event) => ({ ...event, metadata: { padding: 'x'.repeat(100_000) } }));
  const file = tempFile('events.jsonl', toLines(events));
  const app = await openApp(shop, { store: cli.store, workers: false });
  const importing = spawnProgram([MAIN, 'import', file, ...cli.options]);
  await expect
    .poll(() => app.load(shop.aggregates[0]!, 0), { timeout: 90_000, interval: 5 })
    .toMatchObject({ revision: 0 });
  await importing.stop('SIGKILL');

  const { count, skipped } = await cli.json(['import', file]);
  expect([count > 0, skipped > 0, count + skipped]).toEqual([true, true, 400]);
  expect(fromLines(await cli.text(['export'])).map(({ stream }) => stream)).toEqual(events.map(({ stream }) => stream));
});
