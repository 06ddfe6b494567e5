import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

// A developer's own settings would reach the programs under test, and could point them at a real store.
for (const name of Object.keys(process.env))
  if (name.startsWith('INDEXTABLE_')) Reflect.deleteProperty(process.env, name);

const source = (path: string) => fileURLToPath(new URL(`src/${path}`, import.meta.url));

/** Left to `test:long`: they wait out outages and deadlines, start many processes, or install packages. */
export const SLOW_TESTS = [
  'test/long/**/*.test.ts',
  'test/advise/advise.test.ts',
  'test/azure/{stalled-commits,stalled-worker}.test.ts',
  'test/cli/processes.test.ts',
  'test/console/{exploring,looks}.test.ts',
  'test/deploys/unused-tables.test.ts',
  'test/derived/added-tables.test.ts',
  'test/eventstoredb/{newer-client,older-client,queueing,reading,recovering}.test.ts',
  'test/examples/{sample-data,scripts}.test.ts',
  'test/log/{many-processes,restores,stream-lookups}.test.ts',
  'test/package/package.test.ts',
  'test/projections/closing.test.ts',
  'test/properties/{any-definition,exact-totals,many-writers}.test.ts',
  'test/reactions/{moving,outages,processes}.test.ts',
  'test/stuck/*.test.ts',
  'test/verify/{hand-edits,log}.test.ts',
  'test/workers/crashes.test.ts',
];

export default defineConfig({
  resolve: {
    alias: [
      { find: /^indextable$/, replacement: source('index.ts') },
      { find: /^indextable\/(\w+)$/, replacement: source('$1/index.ts') },
    ],
  },
  test: {
    include: ['test/**/*.test.ts'],
    exclude: SLOW_TESTS,
    globalSetup: [
      'test/console/global-setup.ts',
      'test/support/mongodb-global-setup.ts',
      'test/support/azure/global-setup.ts',
    ],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Most tests wait for much of their time.
    maxWorkers: 3,
  },
});
