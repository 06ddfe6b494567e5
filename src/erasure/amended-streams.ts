import pMap from 'p-map';
import type { Aggregate } from '../commands/define-aggregate.js';
import { AMENDMENTS, ERASED, type Amendment, type StoredRecord } from '../log/amendments/amendment.js';
import type { EventLog } from '../log/event-log.js';

const STREAMS_AT_ONCE = 512;

export function aggregateOf(aggregates: readonly Aggregate[], stream: string): Aggregate | undefined {
  return aggregates.find(({ name }) => stream.startsWith(`${name}-`));
}

export async function erasedAmong(log: EventLog, streams: Iterable<string>): Promise<Set<string>> {
  const { amendments, purger } = log;
  await amendments.catchUp();
  const erased = new Set<string>();
  // A log that rewrites its events needs no list of the erasures that are finished, so a process keeps none.
  const look = async (stream: string): Promise<void> => {
    const last = purger.rewrites && !amendments.isErased(stream) && (await log.lastEvent(stream, { allowStale: true }));
    if (amendments.isErased(stream) || (last && last.type === ERASED)) erased.add(stream);
  };
  if (amendments.revision >= 0) await pMap(streams, look, { concurrency: STREAMS_AT_ONCE });
  return erased;
}

/** Every amendment that the log has ever recorded. */
export async function* allAmendments(log: EventLog): AsyncGenerator<Amendment> {
  for await (const events of log.readStream(AMENDMENTS)) {
    for (const { data, revision, position, recordedAt } of events) {
      const record = data as StoredRecord;
      if ('streams' in record) yield { ...record, revision, position, recordedAt };
    }
  }
}
