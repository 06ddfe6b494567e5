import { randomInt } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import config, { SLOW_TESTS } from './vitest.config.js';

const PROPERTY_TESTS = [
  'test/properties/*.test.ts',
  'test/keys/key-codec.test.ts',
  'test/schemas/stored-events.test.ts',
  'test/http/safety.test.ts',
  'test/store/contract.test.ts',
];

const SEED = process.env.SEED ?? String(randomInt(2 ** 31));
console.log(`The property tests run with SEED=${SEED}`);

const testsWith = (pattern: RegExp) =>
  readdirSync('test', { recursive: true })
    .map((file) => `test/${file}`)
    .filter((file) => file.endsWith('.test.ts') && pattern.test(readFileSync(file, 'utf8')));

/** Those that run on each store, but for the longest and those of 0.1.0's format, which had no store on Azure. */
const STORE_TESTS = testsWith(/import .*\b(stores|setUps|testAny\w+)\b.* from/).filter(
  (file) => !/^test\/(format|long)\//.test(file),
);

const project = (name: string, include: string[], env: object = {}, testNamePattern?: RegExp) => ({
  resolve: config.resolve,
  test: {
    ...config.test,
    name,
    include,
    testNamePattern,
    exclude: [],
    env: { SEED, ...env },
    testTimeout: 3_600_000,
    maxWorkers: 1,
    globalSetup: [],
  },
});

export default {
  test: {
    globalSetup: config.test?.globalSetup,
    projects: [
      project('long', [...PROPERTY_TESTS, ...SLOW_TESTS]),
      project('azure', STORE_TESTS, { TEST_STORE: 'azure' }, /azure/),
      project('handler', ['test/http/*.test.ts', 'test/history/shells.test.ts'], { TEST_SERVER: 'handler' }),
    ],
  },
};
