import { erasedAmong } from '../erasure/amended-streams.js';
import type { EventLog } from '../log/event-log.js';
import { streamsOfTimer } from '../reactions/timer.js';
import type { CheckedEvent } from './event-checker.js';

/** Marks the events of erased streams, and leaves out all that came with a batch for such a stream. */
export async function withoutErased(log: EventLog, batch: readonly CheckedEvent[]): Promise<readonly CheckedEvent[]> {
  await log.amendments.catchUp();
  if (log.amendments.revision < 0) return batch;
  const named = batch.flatMap(({ stream, keys = [], timers = [] }) => [
    stream,
    ...keys.flatMap((key) => [key.stream ?? stream, key.source ?? stream]),
    ...timers.flatMap(streamsOfTimer),
  ]);
  const erased = await erasedAmong(log, new Set(named));
  return batch.map((each) => ({
    ...each,
    ...(erased.has(each.stream) && { isErased: true, discards: [], event: { ...each.event, imported: true } }),
    keys: each.keys?.filter(({ stream = each.stream, source = stream }) => !erased.has(stream) && !erased.has(source)),
    timers: each.timers?.filter((timer) => !streamsOfTimer(timer).some((stream) => erased.has(stream))),
  }));
}
