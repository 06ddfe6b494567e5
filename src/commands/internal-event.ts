import { randomUUID } from 'node:crypto';
import { INTERNAL } from '../events/names.js';
import { NO_STREAM, type LogEvent, type StreamAppend } from '../log/event-log.js';

/** An append of one of indextable's own events, which no fold and no export sees. */
export function internalAppend(
  stream: string,
  after: Pick<LogEvent, 'revision'> | undefined | 'any',
  type: 'Claimed' | 'Marker' | 'KeysScanned' | 'KeyUsed',
  data: object,
): StreamAppend {
  return {
    stream,
    expected: after === 'any' ? after : (after?.revision ?? NO_STREAM),
    events: [{ id: randomUUID(), type: INTERNAL + type, version: 1, data: JSON.stringify(data) }],
  };
}
