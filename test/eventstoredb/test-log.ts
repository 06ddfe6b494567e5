import { EventStoreDBClient } from '@eventstore/db-client';
import { onTestFinished } from 'vitest';
import type { EventLog } from '../../src/log/event-log.js';
import type { EventStoreClient } from '../../src/log/eventstoredb/client.js';
import { openLog } from '../../src/log/eventstoredb/open-log.js';
import type { LogServer, LogServerOptions } from '../support/log-server/log-server.js';
import { jsonProposal } from '../support/log-server/records.js';
import { freshLogServer } from '../support/logs.js';

export const PATIENCE = { timeout: 60_000, interval: 20 };

/** For tests that wait for a deadline to pass. */
export const IMPATIENT = '&defaultDeadline=1000';

export async function open(target: string | EventStoreClient): Promise<EventLog> {
  const log = await openLog(target);
  onTestFinished(() => log.close());
  return log;
}

export async function serverAndLog(query = '', options?: LogServerOptions): Promise<[LogServer, EventLog]> {
  const server = await freshLogServer(options);
  return [server, await open(server.url + query)];
}

export function bareClient(url: string): EventStoreDBClient {
  const client = EventStoreDBClient.connectionString(url);
  onTestFinished(() => client.dispose());
  return client;
}

/** Writes straight into the server's memory. */
export function seed(server: LogServer, stream: string, type: string, count: number, data: object | string = {}): void {
  const events = Array.from({ length: count }, () => jsonProposal(type, data));
  server.database.append(stream, 'any', events);
}

/** Resolves once the server has sent nothing for a while, with the count of events that it sent. */
export async function sentUntilQuiet({ counts }: LogServer): Promise<number> {
  for (let sent = -1; sent !== counts.eventsSent; await new Promise((resolve) => setTimeout(resolve, 300))) {
    sent = counts.eventsSent;
  }
  return counts.eventsSent;
}
