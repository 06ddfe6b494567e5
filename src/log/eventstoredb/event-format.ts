import { NO_STREAM, STREAM_DELETED, type LogEvent, type Metadata, type NewEvent } from '../event-log.js';
import { numbersOf, START, toPosition, type Position } from '../position.js';
import type { AllPosition, ProposedEvent, RecordedEvent } from './client.js';

/** The metadata key for what the server has no field for. Most events need none of it. */
const ENVELOPE = 'indextable';

interface Envelope {
  readonly version?: unknown;
  readonly recordedAt?: unknown;
  /** What the user's own metadata had under the same key. */
  readonly shadowed?: unknown;
}

/** The server-side filter: it passes at least what `visibleEvents` keeps. */
export const VISIBLE_TYPES = String.raw`^([^$]|\$metadata$|\$streamDeleted$)`;

/** A soft delete truncates its stream before the largest 64-bit integer, which JSON rounds up to this. */
const TRUNCATE_ALL = 2 ** 63;
const NO_METADATA: Metadata = Object.freeze({});
const RECORD_BYTES = 100;
const MEASURED_DEPTH = 64;

export function positionOf({ commit, prepare }: AllPosition): Position {
  const first = toPosition(commit);
  return first + (prepare === commit ? first : toPosition(prepare));
}

export function allPositionOf(position: Position): AllPosition | 'start' {
  const [commit = 0n, prepare = 0n] = numbersOf(position);
  return position === START ? 'start' : { commit, prepare };
}

export function toProposedEvent({ id, type, version, recordedAt, ...json }: NewEvent): ProposedEvent {
  const own = json.metadata === undefined ? undefined : (JSON.parse(json.metadata) as Metadata);
  const envelope: Envelope = { version: version > 1 ? version : undefined, recordedAt, shadowed: own?.[ENVELOPE] };
  const isPlain = Object.values(envelope).every((value) => value === undefined);
  const data = JSON.parse(json.data) as ProposedEvent['data'];
  return {
    id,
    type,
    contentType: 'application/json',
    data,
    metadata: isPlain ? own : { ...own, [ENVELOPE]: envelope },
  };
}

export function toLogEvent(recorded: RecordedEvent): LogEvent {
  const metadata = isObject(recorded.metadata) ? recorded.metadata : NO_METADATA;
  const event: LogEvent = {
    id: recorded.id,
    stream: recorded.streamId,
    revision: Number(recorded.revision),
    position: recorded.position ? positionOf(recorded.position) : START,
    type: recorded.type,
    version: 1,
    data: recorded.data,
    metadata,
    recordedAt: recorded.created.getTime(),
    bytes: RECORD_BYTES + sizeOf(recorded.data, 0) + sizeOf(metadata, 0),
  };
  const envelope = metadata[ENVELOPE];
  return isObject(envelope) ? unwrap(event, envelope) : event;
}

/** Of the events in `$all`, those that users wrote, and the deletions of their streams. */
export function visibleEvents(events: readonly LogEvent[]): readonly LogEvent[] {
  if (events.every(isUserEvent)) return events;
  return events.flatMap((event) => (isUserEvent(event) ? event : (asDeletion(event) ?? [])));
}

export function isSystemName(name: string): boolean {
  return name.startsWith('$');
}

function isUserEvent({ type, stream }: LogEvent): boolean {
  return !isSystemName(type) && !isSystemName(stream);
}

function asDeletion(event: LogEvent): LogEvent | undefined {
  const stream = deletedStream(event);
  if (stream === undefined || isSystemName(stream)) return undefined;
  return { ...event, stream, type: STREAM_DELETED, revision: NO_STREAM, data: {}, metadata: NO_METADATA };
}

function deletedStream({ type, stream, data }: LogEvent): string | undefined {
  if (type === '$streamDeleted') return stream;
  const isSoftDelete = type === '$metadata' && stream.startsWith('$$') && isObject(data) && data.$tb === TRUNCATE_ALL;
  return isSoftDelete ? stream.slice(2) : undefined;
}

function unwrap(event: LogEvent, { version, recordedAt, shadowed }: Envelope): LogEvent {
  const metadata = { ...event.metadata, [ENVELOPE]: shadowed };
  if (shadowed === undefined) delete metadata[ENVELOPE];
  return {
    ...event,
    metadata,
    version: typeof version === 'number' ? version : event.version,
    recordedAt: typeof recordedAt === 'number' ? recordedAt : event.recordedAt,
  };
}

function isObject(value: unknown): value is Metadata {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !ArrayBuffer.isView(value);
}

/** The client parses the JSON and drops its length. Estimating it costs far less than serialising again. */
function sizeOf(value: unknown, depth: number): number {
  if (typeof value === 'string') return value.length + 2;
  if (typeof value !== 'object' || value === null || depth > MEASURED_DEPTH) return 8;
  if (ArrayBuffer.isView(value)) return value.byteLength;
  let size = 2;
  if (Array.isArray(value)) for (const item of value) size += sizeOf(item, depth + 1);
  else for (const key in value) size += key.length + 4 + sizeOf((value as Metadata)[key], depth + 1);
  return size;
}
