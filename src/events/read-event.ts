import type { Schema } from '../data/schema.js';
import { IndexTableError, messageOf } from '../errors.js';
import type { LogEvent } from '../log/event-log.js';
import type { RecordedEvent } from './define-events.js';
import { parseVersion } from './versioned.js';

/** A stored event as handlers see it. Without a schema, its data is as stored. */
export function readEvent(
  event: LogEvent,
  schema: Schema | undefined,
  streamId: string,
  recordedAt = new Date(event.recordedAt),
): RecordedEvent {
  const { type, stream, revision, position, metadata } = event;
  try {
    const data = schema ? parseVersion(schema, event.version, event.data) : event.data;
    return { type, data, stream, streamId, revision, position, recordedAt, metadata };
  } catch (cause) {
    throw eventError('invalid-event', event, 'does not fit its schema', cause);
  }
}

export function streamIdOf(stream: string): string {
  return stream.slice(stream.indexOf('-') + 1);
}

export function eventError(
  code: 'invalid-event' | 'handler-failed',
  { type, stream, revision, position }: LogEvent,
  problem: string,
  cause: unknown,
): IndexTableError {
  const place = `${JSON.stringify(stream)} at ${position ? `position ${position}` : `revision ${revision}`}`;
  return new IndexTableError(code, `Event ${type} in stream ${place} ${problem}: ${messageOf(cause)}`, {
    cause,
    details: { type, stream, revision, position },
  });
}
