import type { LogEvent } from '../event-log.js';
import { hasType } from './client-errors.js';
import type { Extent } from './client-internals.js';
import type { Batches, Connection } from './connection.js';
import { readInTurns, readOne } from './read-in-turns.js';

const TO_THE_END: Extent = { direction: 'forwards', maxCount: Number.MAX_SAFE_INTEGER };
const ONLY_THE_LAST: Extent = { direction: 'backwards', maxCount: 1 };

/** Links and system events are given too, as they take up revisions that an append must expect. */
export function readStream(connection: Connection, stream: string, from: number, onDeleted?: () => unknown): Batches {
  return readInTurns(connection, connection.lanes.streams, (last) =>
    last ? readAfter(connection, last) : readFrom(connection, stream, BigInt(from), TO_THE_END, onDeleted),
  );
}

export function lastEvent(connection: Connection, stream: string): Promise<LogEvent | undefined> {
  return readOne(connection, connection.lanes.streams, () => readFrom(connection, stream, 'end', ONLY_THE_LAST));
}

/** Reads the last event again, so that two calls never join the halves of different histories. */
async function* readAfter(connection: Connection, { stream, revision, id }: LogEvent): Batches {
  let isJoined = false;
  for await (const batch of readFrom(connection, stream, BigInt(revision), TO_THE_END)) {
    if (!isJoined && batch[0]?.id !== id) break;
    const events = isJoined ? batch : batch.slice(1);
    isJoined = true;
    if (events.length > 0) yield events;
  }
  if (!isJoined) throw connection.unavailable(`"${stream}" lost its revision ${revision} while it was being read.`);
}

async function* readFrom(
  connection: Connection,
  stream: string,
  fromRevision: bigint | 'end',
  extent: Extent,
  onDeleted?: () => unknown,
): Batches {
  try {
    yield* connection.read({
      start: (client, options) => client.subscribeToStream(stream, { ...options, fromRevision }),
      extent,
    });
  } catch (error) {
    if (!hasType(error, 'stream-not-found', 'stream-deleted')) throw error;
    if (hasType(error, 'stream-deleted')) onDeleted?.();
  }
}
