import { testLargeKey } from '../queries/large-key.js';

testLargeKey(500_000);
