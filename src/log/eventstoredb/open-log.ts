import type * as DbClient from '@eventstore/db-client';
import { IndexTableError, messageOf } from '../../errors.js';
import { importUnbundled } from '../../store/unbundled.js';
import type { EventLog } from '../event-log.js';
import type { EventStoreClient } from './client.js';
import { checkClient } from './client-internals.js';
import { Connection } from './connection.js';
import { parseConnectionString } from './connection-string.js';
import { EventStoreLog } from './event-store-log.js';

/** Connects on first use, so an app can start while its log is down. */
export async function openLog(target: string | EventStoreClient): Promise<EventLog> {
  if (typeof target === 'string') {
    const { address, ...settings } = parseConnectionString(target);
    return new EventStoreLog(new Connection(await createClient(address), settings));
  }
  checkClient(target);
  return new EventStoreLog(new Connection(target, { description: 'EventStoreDB (your client)' }));
}

async function createClient(address: string): Promise<EventStoreClient> {
  // Loaded only now: it would break the newer package in a process that brought its own client.
  const { EventStoreDBClient } = await importUnbundled<typeof DbClient>(
    '@eventstore/db-client',
    'It stays out of bundles: install it beside yours, or pass a client as "log"',
  );
  try {
    return EventStoreDBClient.connectionString(address);
  } catch (error) {
    throw new IndexTableError('invalid-setup', `The log's URL cannot be used: ${messageOf(error)}`);
  }
}
