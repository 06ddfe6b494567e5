import { testExactTotals } from '../properties/exact-totals.js';

testExactTotals(100_000);
