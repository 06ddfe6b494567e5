import { IndexTableError } from '../../errors.js';
import type { Bookmark, LogEvent } from '../event-log.js';
import type { Position } from '../position.js';
import type { Bookmarks } from './bookmarks.js';
import type { Call, Connection } from './connection.js';
import { allPositionOf, VISIBLE_TYPES, visibleEvents } from './event-format.js';

const PROBES_PER_DEADLINE = 4;
/** In search windows of 32 events. */
const CHECKPOINT_INTERVAL = 32;

/**
 * A subscription that is left early, rather than a read: the older client cannot filter a read, and the newer one
 * cannot cancel it and drops its events' milliseconds, so that a rebuild would differ from the live rows.
 */
export async function* readRange(
  connection: Connection,
  after: Position,
  through: Position,
): AsyncGenerator<readonly LogEvent[]> {
  if (after >= through) return;
  let isScanning = false;
  const subscription = subscribe(after, () => (isScanning = true));
  for await (const batch of connection.listen(subscription, connection.deadline)) {
    if (batch.length === 0 && !isScanning) throw connection.silent();
    isScanning = false;
    const isLast = (batch.at(-1)?.position ?? after) >= through;
    const events = visibleEvents(isLast ? batch.filter(({ position }) => position <= through) : batch);
    if (events.length > 0) yield events;
    if (isLast) return;
  }
  throw connection.unavailable('it ended the subscription.');
}

/** Silence is a stall only if the log has moved on, so a quiet subscription asks for the head. */
export async function* follow(
  connection: Connection,
  bookmarks: Bookmarks,
  after: Bookmark,
  signal: AbortSignal,
): AsyncGenerator<readonly LogEvent[]> {
  let reached = after.position;
  let probesBehind = 0;
  const subscription = subscribe(reached, () => (probesBehind = 0));
  try {
    // The server would accept a position beyond its end, and silently skip every event up to it.
    if (!(await bookmarks.contains(after, signal))) throw mismatch(connection.description, after);
    for await (const batch of connection.listen(subscription, connection.deadline / PROBES_PER_DEADLINE, signal)) {
      const isBehind = batch.length === 0 && (await bookmarks.head(signal)).position > reached;
      probesBehind = isBehind ? probesBehind + 1 : 0;
      if (probesBehind > PROBES_PER_DEADLINE) throw connection.unavailable('its subscription has stalled.');
      reached = batch.at(-1)?.position ?? reached;
      const events = visibleEvents(batch);
      if (events.length > 0) yield events;
    }
    throw connection.unavailable('it ended the subscription.');
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}

/** A checkpoint shows that the server is scanning what the filter drops. It is no progress: it overtakes events. */
function subscribe(after: Position, checkpointReached: () => void): Call {
  const filter = { filterOn: 'eventType', regex: VISIBLE_TYPES, checkpointInterval: CHECKPOINT_INTERVAL } as const;
  return (client, options) =>
    client.subscribeToAll({ ...options, fromPosition: allPositionOf(after), filter: { ...filter, checkpointReached } });
}

function mismatch(log: string, { position }: Bookmark): IndexTableError {
  return new IndexTableError(
    'log-mismatch',
    `The log at ${log} does not hold the event last seen at position ${position}. ` +
      'It is another log, or was restored from an older backup.',
    { details: { position } },
  );
}
