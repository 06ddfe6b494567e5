import config from './vitest.config.js';

export default {
  ...config,
  test: { ...config.test, include: ['test/long/**/*.test.ts'], exclude: [], testTimeout: 3_600_000, maxWorkers: 1 },
};
