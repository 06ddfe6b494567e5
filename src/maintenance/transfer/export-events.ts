import { isInternal } from '../../events/names.js';
import { STREAM_DELETED, type EventLog } from '../../log/event-log.js';
import { START, type Position } from '../../log/position.js';
import { replay } from '../../log/replay.js';
import type { PortableEvent } from './portable-event.js';

/** The log's JSON events as of the call, in order. Claims, markers and what was deleted are left out. */
export async function* exportEvents(log: EventLog): AsyncGenerator<PortableEvent> {
  const { position: head } = await log.head();
  const deletions = await deletionsOf(log, head);
  for await (const events of replay(log, START, head)) {
    for (const { stream, type, data, metadata, id, recordedAt, version, position } of events) {
      if (isInternal(type) || data instanceof Uint8Array || position <= (deletions.get(stream) ?? START)) continue;
      const event = {
        stream,
        type,
        data,
        id,
        recordedAt: new Date(recordedAt),
        ...(Object.keys(metadata).length > 0 && { metadata }),
        ...(version > 1 && { version }),
      };
      // The log's latest events are shared and read-only, and the caller is free to change these.
      yield Object.isFrozen(data) ? structuredClone(event) : event;
    }
  }
}

/** A deleted stream's events stay in the log until they are scavenged, and must not come back to life in another. */
async function deletionsOf(log: EventLog, head: Position): Promise<Map<string, Position>> {
  const deletions = new Map<string, Position>();
  for await (const events of log.appendOnly ? [] : replay(log, START, head)) {
    for (const { type, stream, position } of events) if (type === STREAM_DELETED) deletions.set(stream, position);
  }
  return deletions;
}
