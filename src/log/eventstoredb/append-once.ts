import pRetry from 'p-retry';
import { hasCode, IndexTableError, messageOf, streamDeleted } from '../../errors.js';
import type { Appended } from '../event-log.js';
import type { ProposedEvent } from './client.js';
import { actualRevisionOf, hasType, isInvalidArgument, isTooLarge, wasNotWritten } from './client-errors.js';
import { BACKOFF, type Connection } from './connection.js';
import { positionOf } from './event-format.js';
import { readStream } from './stream-reads.js';

export interface Conflict {
  /** The revision that the stream is at. */
  readonly actual: number;
}

const DEADLINES_TO_SETTLE = 3;

/** Retries are safe: the server takes the same ids at the same revision for a repeat, and answers as it did before. */
export async function appendOnce(
  connection: Connection,
  stream: string,
  expected: number,
  events: ProposedEvent[],
): Promise<Appended | Conflict> {
  let isInDoubt = false;
  const attempt = async (): Promise<Appended | Conflict> => {
    const result = await send(connection, stream, expected, events);
    if (result !== 'unplaced' && !(isInDoubt && 'actual' in result)) return result;
    // The events may be there, whatever the search for them fails with.
    isInDoubt = true;
    const outcome = (await find(connection, stream, expected, events)) ?? result;
    if (outcome === 'unplaced') throw new Error('it acknowledged events that it cannot place.');
    return outcome;
  };
  try {
    return await pRetry(attempt, {
      ...BACKOFF,
      maxRetryTime: connection.deadline * DEADLINES_TO_SETTLE,
      onFailedAttempt: ({ error }) => void (isInDoubt ||= !wasNotWritten(error) && !hasCode(error, 'closed')),
      shouldRetry: ({ error }) =>
        !refusalOf(error, stream) && !hasType(error, 'access-denied') && !hasCode(error, 'closed'),
    });
  } catch (cause) {
    if (!isInDoubt) throw refusalOf(cause, stream) ?? connection.unavailable(cause);
    const message = `The append to "${stream}" may or may not have been written. ${connection.unavailable(cause).message}`;
    throw new IndexTableError('outcome-unknown', message, { cause, details: { stream } });
  }
}

async function send(
  connection: Connection,
  stream: string,
  expected: number,
  events: ProposedEvent[],
): Promise<Appended | Conflict | 'unplaced'> {
  try {
    const { success, position, nextExpectedRevision } = await connection.append(stream, expected, events);
    const revision = Number(nextExpectedRevision);
    // A client made with `throwOnAppendFailure: false` reports a conflict this way.
    if (!success) return { actual: revision };
    return position ? { position: positionOf(position), revision } : 'unplaced';
  } catch (error) {
    const actual = actualRevisionOf(error);
    if (actual === undefined) throw error;
    return { actual: Number(actual) };
  }
}

/** The server misses the repeat of an append that reopened a deleted stream, whose revisions do not start at zero. */
async function find(
  connection: Connection,
  stream: string,
  expected: number,
  events: ProposedEvent[],
): Promise<Appended | undefined> {
  const lastId = events.at(-1)?.id;
  for await (const batch of readStream(connection, stream, expected + 1)) {
    const found = batch.find(({ id }) => id === lastId);
    if (found) return { position: found.position, revision: found.revision };
  }
  return undefined;
}

function refusalOf(cause: unknown, stream: string): IndexTableError | undefined {
  const options = { cause, details: { stream } };
  if (hasType(cause, 'stream-deleted')) return streamDeleted(stream, cause);
  const refused = `The log refused the append to "${stream}": ${messageOf(cause)}`;
  if (isTooLarge(cause)) return new IndexTableError('too-large', refused, options);
  return isInvalidArgument(cause) ? new IndexTableError('invalid-input', refused, options) : undefined;
}
