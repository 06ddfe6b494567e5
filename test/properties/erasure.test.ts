import { testAnyErasure } from './any-erasure.js';

testAnyErasure({ runs: Number(process.env.RUNS ?? 1), steps: 10, slow: false });
