import { writeFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { blocksOf, followPage, type Block } from '../package/follow-page.js';
import { checkout, sh, Workspace } from '../package/packages.js';

const RELEASE = '5f54409';
const INSTALL_MS = 600_000;

const workspace = new Workspace();
let tarball: string;

beforeAll(async () => {
  await workspace.commitWorkingTree();
  tarball = basename(await workspace.pack());
}, INSTALL_MS);

afterAll(() => workspace.remove());

/** A page as 0.1.0 had it. Only the tarball's name is today's, as that holds the version. */
async function releasedBlocksOf(page: string): Promise<Block[]> {
  const copy = join(workspace.root, basename(page));
  const text = await sh(checkout, `git show ${RELEASE}:${page}`);
  writeFileSync(copy, text.replaceAll('indextable-0.1.0.tgz', tarball));
  return blocksOf(relative(checkout, copy));
}

const outputsIn = (blocks: readonly Block[]) => blocks.filter(({ language }) => language === 'text');

test("the README of 0.1.0 runs on today's package, through the library, the CLI and HTTP", async () => {
  // The first block is for a clone, and installs no package.
  const [, ...blocks] = await releasedBlocksOf('README.md');
  expect(outputsIn(blocks)).toHaveLength(2);
  await followPage(blocks, workspace.emptyProject('readme'));
});

test("the tutorial of 0.1.0 runs on today's package", async () => {
  const blocks = await releasedBlocksOf('docs/tutorial.md');
  expect(outputsIn(blocks)).toHaveLength(3);
  await followPage(blocks, workspace.emptyProject('tutorial'));
});
