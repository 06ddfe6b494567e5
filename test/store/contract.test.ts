import { describe } from 'vitest';
import { stores } from '../support/stores.js';
import { storeContract } from './contract.js';

for (const kind of stores) describe.skipIf(!kind.available)(`the ${kind.name} store`, () => storeContract(kind));
