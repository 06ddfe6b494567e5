import { IndexTableError } from '../../errors.js';
import type { Bookmark, LogEvent } from '../event-log.js';
import type { AllStream } from './all-stream.js';
import type { SubscribeOptions } from './client.js';
import type { Connection } from './connection.js';
import { allPositionOf, VISIBLE_TYPES, visibleEvents } from './event-format.js';

const PROBES_PER_DEADLINE = 4;
/** In search windows of 32 events. */
const CHECKPOINT_INTERVAL = 32;

/** One subscription. Silence is a stall only if the log has moved on, so a quiet one asks for the head. */
export async function* follow(
  connection: Connection,
  all: AllStream,
  after: Bookmark,
  signal: AbortSignal,
): AsyncGenerator<readonly LogEvent[]> {
  let reached = after.position;
  let probesBehind = 0;
  const subscription: SubscribeOptions = {
    fromPosition: allPositionOf(after.position),
    filter: {
      filterOn: 'eventType',
      regex: VISIBLE_TYPES,
      checkpointInterval: CHECKPOINT_INTERVAL,
      // A sign of life while the server scans what the filter drops. Never progress: it overtakes buffered events.
      checkpointReached: () => void (probesBehind = 0),
    },
  };
  const batches = connection.listen(
    (client, options) => client.subscribeToAll({ ...options, ...subscription }),
    connection.deadline / PROBES_PER_DEADLINE,
    signal,
  );

  try {
    // The server would accept a position beyond its end, and silently skip every event up to it.
    if (!(await all.contains(after, signal))) throw mismatch(connection.description, after);
    for await (const batch of batches) {
      const isBehind = batch.length === 0 && (await all.head(signal)).position > reached;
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

function mismatch(log: string, { position }: Bookmark): IndexTableError {
  return new IndexTableError(
    'log-mismatch',
    `The log at ${log} does not hold the event last seen at position ${position}. ` +
      'It is another log, or was restored from an older backup.',
    { details: { position } },
  );
}
