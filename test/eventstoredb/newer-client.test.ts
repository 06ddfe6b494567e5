// Vitest gives each file a process of its own, which this client needs.
import { KurrentDBClient } from '@kurrent/kurrentdb-client';
import { withClient } from './any-client/any-client.js';

withClient((url) => KurrentDBClient.connectionString(url.replace(/^esdb/, 'kurrentdb')));
