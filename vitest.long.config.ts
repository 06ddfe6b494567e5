import { randomInt } from 'node:crypto';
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

export default {
  ...config,
  test: {
    ...config.test,
    include: [...PROPERTY_TESTS, ...SLOW_TESTS],
    exclude: [],
    env: { SEED },
    testTimeout: 3_600_000,
    maxWorkers: 1,
  },
};
