import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { blocksOf } from '../package/follow-page.js';
import { userEnvironment, Workspace } from '../package/packages.js';
import { freePort } from '../support/free-port.js';

const [start, test] = blocksOf('README.md')[0]!.text.trim().split('\n');

it("runs the README's two commands on a fresh clone, with an empty npm cache", async () => {
  const workspace = new Workspace();
  onTestFinished(() => workspace.remove());
  await workspace.commitWorkingTree();
  const port = await freePort();
  const env = { ...userEnvironment, npm_config_cache: join(workspace.root, 'cache'), INDEXTABLE_PORT: String(port) };
  const run = (command: string) => {
    const child = spawn('bash', ['-c', command], { cwd: workspace.repository, env, detached: true });
    const output = { text: '' };
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output.text += chunk));
    return { child, output, ended: once(child, 'close') };
  };

  const shop = run(start!);
  try {
    await expect.poll(() => shop.output.text, { timeout: 600_000 }).toContain('Look something up');
    const [, lookup] = /curl '(.*?)'/.exec(shop.output.text)!;
    expect(await (await fetch(lookup!)).json()).toMatchObject({
      items: [{ row: { name: 'Bo' } }],
    });
  } finally {
    process.kill(-shop.child.pid!, 'SIGTERM');
    await shop.ended;
  }

  const tests = run(test!);
  expect((await tests.ended)[0], tests.output.text.slice(-5_000)).toBe(0);
  console.log(tests.output.text.slice(-400));
});
