import type { LogEvent } from '../event-log.js';
import { hasType } from './client-errors.js';
import type { ReadStreamOptions } from './client.js';
import type { Connection } from './connection.js';
import { BATCH_EVENTS } from './inbox.js';

/** Links and system events are given too, as they take up revisions that an append must expect. */
export async function* readStream(
  connection: Connection,
  stream: string,
  from: number,
): AsyncGenerator<readonly LogEvent[]> {
  let next = from;
  let count: number;
  do {
    // In pages, since the newer client cannot cancel a read: one that is left runs to its end.
    count = 0;
    const page = { direction: 'forwards', fromRevision: BigInt(next), maxCount: BATCH_EVENTS } as const;
    for await (const batch of readPage(connection, stream, page)) {
      count += batch.length;
      next = (batch.at(-1)?.revision ?? next) + 1;
      yield batch;
    }
  } while (count === BATCH_EVENTS);
}

export async function lastEvent(connection: Connection, stream: string): Promise<LogEvent | undefined> {
  let last: LogEvent | undefined;
  const page = { direction: 'backwards', fromRevision: 'end', maxCount: 1 } as const;
  for await (const [event] of readPage(connection, stream, page)) last = event;
  return last;
}

async function* readPage(
  connection: Connection,
  stream: string,
  page: ReadStreamOptions,
): AsyncGenerator<readonly LogEvent[]> {
  try {
    yield* connection.read((client, options) => client.readStream(stream, { ...options, ...page }));
  } catch (error) {
    if (!hasType(error, 'stream-not-found', 'stream-deleted')) throw error;
  }
}
