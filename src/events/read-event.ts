import { IndexTableError, messageOf } from '../errors.js';
import type { LogEvent } from '../log/event-log.js';
import { freezeJson } from '../values/freeze.js';
import type { DeclaredType, RecordedEvent } from './define-events.js';
import { withExactNumbers } from './exact-numbers.js';
import { parseVersion, schemaOfVersion } from './versioned.js';

/** Matches where the first hyphen of a name lies inside a GUID, as in `cart:3f2b8c1e-77aa-…`. */
const GUID_AT_FIRST_HYPHEN = /^[^-]*[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}(?![\da-f])/i;

/** A stored event as handlers see it. Of a type that is not declared, the data is as stored. */
export function readEvent(
  event: LogEvent,
  declared: DeclaredType | undefined,
  streamId: string,
  recordedAt = new Date(event.recordedAt),
): RecordedEvent {
  const { stream, revision, position, version, exactJson } = event;
  const metadata = Object.isFrozen(event.metadata) ? event.metadata : freezeJson(event.metadata);
  try {
    const stored =
      exactJson === undefined
        ? event.data
        : withExactNumbers(exactJson, declared && schemaOfVersion(declared.schema, version));
    const data = declared ? parseVersion(declared.schema, version, stored) : stored;
    return { type: declared?.type ?? event.type, data, stream, streamId, revision, position, recordedAt, metadata };
  } catch (cause) {
    throw eventError('invalid-event', event, 'does not fit its schema', cause);
  }
}

/** A stream's name without its category. A name that has none is given whole. */
export function streamIdOf(stream: string): string {
  return GUID_AT_FIRST_HYPHEN.test(stream) ? stream : stream.slice(stream.indexOf('-') + 1);
}

export function eventError(
  code: 'invalid-event' | 'handler-failed' | 'too-large',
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
