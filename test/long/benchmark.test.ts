import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

// The benchmark reaches into definitions, and no type check covers it.
test("the benchmark's rivals still run, and give our answers", async () => {
  const rows = ['catch-up', 'commands'];
  const { stdout } = await promisify(execFile)('npm', ['run', 'bench', '--', '--runs', '1', ...rows]);
  expect(stdout).toMatch(/hand-tuned projector: [\d,]+ .*\n.*evtstore: [\d,]+/);
});
