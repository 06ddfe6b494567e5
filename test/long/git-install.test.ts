import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { blocksOf, followPage } from '../package/follow-page.js';
import { Workspace } from '../package/packages.js';

it("runs the README's example from a git URL", async () => {
  const workspace = new Workspace();
  onTestFinished(() => workspace.remove());
  await workspace.commitWorkingTree();
  const [, ...readme] = blocksOf('README.md');
  const fromGit = readme.map((block) => ({
    ...block,
    text: block.text.replace(/\S+\.tgz/, `git+file://${workspace.repository}`),
  }));
  const project = workspace.emptyProject('git');
  await followPage(fromGit, project);
  expect(readFileSync(join(project, 'package.json'), 'utf8')).toContain('git+file:');
});
