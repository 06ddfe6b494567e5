import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { blocksOf, followPage, typeCheck } from './follow-page.js';
import { checkout, sh, Workspace } from './packages.js';

const INSTALL_MS = 600_000;

// The first block is for a clone, and `test/long/fresh-clone.test.ts` runs it.
const [, ...readme] = blocksOf('README.md');

const workspace = new Workspace();
let tarball: string;

beforeAll(async () => {
  await workspace.commitWorkingTree();
  tarball = await workspace.pack();
}, INSTALL_MS);

afterAll(() => workspace.remove());

describe('from the tarball', { timeout: INSTALL_MS }, () => {
  const project = workspace.emptyProject('readme');

  it("runs the README's example through the library, the CLI and HTTP", () => followPage(readme, project));

  it('runs the tutorial', () => followPage(blocksOf('docs/tutorial.md'), workspace.emptyProject('tutorial')));

  it('gives `require` and `import` the same objects, and types for both', async () => {
    const script = `
      for (const entry of ['indextable', 'indextable/http', 'indextable/testing']) {
        import(entry).then((imported) => {
          const required = require(entry);
          console.log(entry, Object.keys(imported).length > 0 && Object.keys(imported).every((name) => imported[name] === required[name]));
        });
      }`;
    writeFileSync(join(project, 'both.cjs'), `require('indextable/http'); require('indextable/testing'); ${script}`);
    expect((await sh(project, 'node both.cjs')).trim().split('\n').sort()).toEqual([
      'indextable true',
      'indextable/http true',
      'indextable/testing true',
    ]);
    writeFileSync(
      join(project, 'typed.cts'),
      "import { limits } from 'indextable';\nexport const size: 10000 = limits.pageSize;\n",
    );
    await typeCheck(project, '--module node16 typed.cts');
  });

  it('loads no driver that the app does not use', async () => {
    const script = `
      import { createRequire } from 'node:module';
      import { createApp, defineApp } from 'indextable';
      const loaded = () => Object.keys(createRequire(import.meta.url).cache).join();
      const among = () => ['mongodb', '@eventstore', '@grpc', 'fastify', '@lmdb'].filter((name) => loaded().includes('node_modules/' + name + '/'));
      const before = among();
      await (await createApp(defineApp({}), { store: 'drivers' })).close();
      console.log(JSON.stringify([before, among()]));`;
    writeFileSync(join(project, 'drivers.js'), script);
    expect(JSON.parse(await sh(project, 'node drivers.js'))).toEqual([[], ['@lmdb']]);
  });

  it('says what to install for Azure Table Storage', async () => {
    const script = `
      import { createApp, defineApp } from 'indextable';
      await createApp(defineApp({}), { store: 'UseDevelopmentStorage=true' }).catch(({ message }) => console.log(message));`;
    writeFileSync(join(project, 'azure.js'), script);
    expect(await sh(project, 'node azure.js')).toContain('Run: npm install @azure/data-tables');
  });

  it('satisfies publint and attw', async () => {
    expect(await sh(checkout, `npx publint run --strict ${tarball}`)).toContain('All good');
    expect(await sh(checkout, `npx attw --no-definitely-typed ${tarball}`)).toContain('No problems found');
  });
});

it('takes at most 45 formatted lines for users by a unique email and orders by customer', async () => {
  const { text } = readme.find(({ file }) => file === 'indextable.config.ts')!;
  const formatted = await format(text, { ...(await resolveConfig(join(checkout, 'README.md'))), parser: 'typescript' });
  expect(formatted.trimEnd().split('\n').length).toBeLessThanOrEqual(45);
});
