// Vitest gives each file a process of its own, which this client needs.
import { createRequire } from 'node:module';
import { KurrentDBClient } from '@kurrent/kurrentdb-client';
import { expect, test } from 'vitest';
import { eventStoreContract } from './event-store-contract.js';

eventStoreContract((url) => KurrentDBClient.connectionString(url.replace(/^esdb/, 'kurrentdb')), 'client');

test('never loads the older package beside a client of the newer one', () => {
  const loaded = Object.keys(createRequire(import.meta.url).cache);
  expect(loaded.some((path) => path.includes('kurrentdb-client'))).toBe(true);
  expect(loaded.filter((path) => path.includes('@eventstore'))).toEqual([]);
});
