import { testAnyErasure } from '../properties/any-erasure.js';

testAnyErasure({ runs: Number(process.env.RUNS ?? 10), steps: 20, slow: true });
