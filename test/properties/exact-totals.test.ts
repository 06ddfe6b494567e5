import { testExactTotals } from './exact-totals.js';

testExactTotals(20_000);
