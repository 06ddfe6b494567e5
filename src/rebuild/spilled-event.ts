import type { LogEvent, Metadata } from '../log/event-log.js';
import { packEvent, unpackEvent } from '../log/pack-event.js';

/** Without the names of its fields, an event takes half the time to write as JSON and to read again. */
type BareEvent = [
  // As one, since `JSON.parse` puts each short string in a table that only a full collection clears.
  positionAndId: string,
  stream: string,
  revision: number,
  type: string,
  version: number,
  recordedAt: number,
  bytes: number,
  data: unknown,
  metadata: Metadata,
];

/** An event as a JSON value. What only reactions and unique rules read of it may be left out. */
export type SpilledEvent = BareEvent | string;

export function toSpilled(event: LogEvent): SpilledEvent {
  const { position, id, stream, revision, type, version, recordedAt, bytes, data, metadata } = event;
  if (data instanceof Uint8Array || event.exactJson !== undefined) return packEvent(event);
  return [`${position} ${id}`, stream, revision, type, version, recordedAt, bytes, data, metadata];
}

export function fromSpilled(spilled: SpilledEvent): LogEvent {
  if (typeof spilled === 'string') return unpackEvent(spilled);
  const [positionAndId, stream, revision, type, version, recordedAt, bytes, data, metadata] = spilled;
  const space = positionAndId.indexOf(' ');
  const [position, id] = [positionAndId.slice(0, space), positionAndId.slice(space + 1)];
  return { position, id, stream, revision, type, version, recordedAt, bytes, data, metadata };
}
