import { describe } from 'vitest';
import { BuiltInLog } from '../../src/log/built-in/built-in-log.js';
import { stores } from '../support/stores.js';
import { logContract } from './log-contract.js';

for (const store of stores) {
  describe.skipIf(!store.available)(`on the ${store.name} store`, () => {
    logContract(async () => {
      const target = store.fresh();
      return async () => BuiltInLog.open(await store.open(target));
    });
  });
}
