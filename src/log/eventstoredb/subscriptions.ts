import { IndexTableError } from '../../errors.js';
import type { Bookmark, LogEvent } from '../event-log.js';
import type { Position } from '../position.js';
import type { Bookmarks } from './bookmarks.js';
import { isInvalidPosition } from './client-errors.js';
import type { Batches, Call, Connection } from './connection.js';
import { allPositionOf, VISIBLE_TYPES, visibleEvents } from './event-format.js';
import { readInTurns } from './read-in-turns.js';

const PROBES_PER_DEADLINE = 4;
/** In search windows of 32 events. */
const CHECKPOINT_INTERVAL = 32;

/** A subscription that is left early, rather than a read, as it shows progress while its filter drops events. */
export async function* readRange(
  connection: Connection,
  bookmarks: Bookmarks,
  after: Position,
  through: Position,
): Batches {
  async function* rest(last: LogEvent | undefined): Batches {
    const from = last?.position ?? after;
    if (from >= through) return;
    // The log may have been restored since the call before.
    if (last && !(await bookmarks.contains(last))) throw mismatch(connection, from);
    let isScanning = false;
    let ending: readonly LogEvent[] = [];
    for await (const batch of listen(connection, from, () => (isScanning = true), connection.deadline)) {
      if (batch.length === 0 && !isScanning) {
        throw (await bookmarks.head()).position < through ? mismatch(connection, through) : connection.silent();
      }
      isScanning = false;
      if ((batch.at(-1)?.position ?? from) >= through) {
        ending = batch.filter(({ position }) => position <= through);
        break;
      }
      if (batch.length > 0) yield batch;
    }
    // Given once the call is over, which would otherwise go on buffering what follows the range.
    if (ending.length > 0) yield ending;
  }

  if (after >= through) return;
  for await (const batch of readInTurns(connection, connection.lanes.ranges, rest)) {
    const events = visibleEvents(batch);
    if (events.length > 0) yield events;
  }
}

/** Silence is a stall only if the log has moved on, so a quiet subscription asks for the head. */
export async function* follow(
  connection: Connection,
  bookmarks: Bookmarks,
  after: Bookmark,
  signal: AbortSignal,
): Batches {
  let reached = after.position;
  let probesBehind = 0;
  let batches: Batches | undefined;
  const checkBookmark = async (): Promise<void> => {
    if (!(await bookmarks.contains(after, signal))) throw mismatch(connection, after.position);
  };
  const start = (): Promise<IteratorResult<readonly LogEvent[], void>> => {
    batches = listen(connection, reached, () => (probesBehind = 0), connection.deadline / PROBES_PER_DEADLINE, signal);
    return batches.next();
  };
  try {
    // The server would accept a position beyond its end, and silently skip every event up to it.
    await checkBookmark();
    let next = await connection.whenAdmitted(start);
    // A server that was not ready may have been starting from a backup.
    await checkBookmark();
    for (; batches && !next.done; next = await batches.next()) {
      const batch = next.value;
      const isBehind = batch.length === 0 && (await bookmarks.head(signal)).position > reached;
      probesBehind = isBehind ? probesBehind + 1 : 0;
      if (probesBehind > PROBES_PER_DEADLINE) throw connection.unavailable('its subscription has stalled.');
      reached = batch.at(-1)?.position ?? reached;
      const events = visibleEvents(batch);
      if (events.length > 0) yield events;
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await batches?.return();
  }
}

/**
 * A filtered subscription, which ends only in an error.
 * A checkpoint shows that the server is scanning what the filter drops. It is no progress: it overtakes events.
 */
async function* listen(
  connection: Connection,
  after: Position,
  checkpointReached: () => void,
  patience: number,
  signal?: AbortSignal,
): Batches {
  const filter = {
    filterOn: 'eventType',
    regex: VISIBLE_TYPES,
    checkpointInterval: CHECKPOINT_INTERVAL,
    checkpointReached,
  } as const;
  const start: Call['start'] = (client, options) =>
    client.subscribeToAll({ ...options, fromPosition: allPositionOf(after), filter });
  try {
    yield* connection.listen({ start }, patience, signal);
  } catch (error) {
    throw isInvalidPosition(error) ? mismatch(connection, after) : error;
  }
  throw connection.unavailable('it ended the subscription.');
}

function mismatch({ description }: Connection, position: Position): IndexTableError {
  return new IndexTableError(
    'log-mismatch',
    `The log at ${description} does not hold the event last seen at position ${position}. It is another log, or was ` +
      'restored from an older backup, or a scavenge has removed that event: these cannot be told apart. ' +
      'If it is the right log, rebuild the projections that had read that far.',
    { details: { position } },
  );
}
