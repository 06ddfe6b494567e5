import { INTERNAL, NO_STREAM, STREAM_DELETED, type LogEvent, type Metadata, type NewEvent } from '../event-log.js';
import { numbersOf, START, toPosition, type Position } from '../position.js';
import type { AllPosition, ProposedEvent, RecordedEvent, StoredBytes } from './client.js';
import { holdsLargeNumber, mayHoldLargeNumber, quoteLargeNumbers } from './large-numbers.js';

/** The metadata key for what the server has no field for. Most events need none of it. */
const ENVELOPE = 'indextable';

interface Envelope {
  readonly version?: unknown;
  readonly recordedAt?: unknown;
  readonly claimedBy?: unknown;
  readonly imported?: unknown;
  readonly depth?: unknown;
  /** What the user's own metadata had under the same key. */
  readonly shadowed?: unknown;
}

/** The server-side filter: it passes at least what `visibleEvents` keeps. */
export const VISIBLE_TYPES = String.raw`^([^$]|\$metadata$|\$streamDeleted$)`;

/** A soft delete truncates its stream before the largest 64-bit integer, which JSON rounds up to this. */
const TRUNCATE_ALL = 2 ** 63;
const NO_METADATA: Metadata = Object.freeze({});
const RECORD_BYTES = 100;

export function positionOf({ commit, prepare }: AllPosition): Position {
  const first = toPosition(commit);
  return first + (prepare === commit ? first : toPosition(prepare));
}

export function allPositionOf(position: Position): AllPosition | 'start' {
  const [commit = 0n, prepare = 0n] = numbersOf(position);
  return position === START ? 'start' : { commit, prepare };
}

export function toProposedEvent({
  id,
  type,
  version,
  recordedAt,
  claimedBy,
  imported,
  depth,
  ...json
}: NewEvent): ProposedEvent {
  const own = json.metadata === undefined ? undefined : (JSON.parse(json.metadata) as Metadata);
  const envelope: Envelope = {
    version: version > 1 ? version : undefined,
    recordedAt,
    claimedBy,
    imported,
    depth,
    shadowed: own?.[ENVELOPE],
  };
  const isPlain = Object.values(envelope).every((value) => value === undefined);
  const data = JSON.parse(json.data) as ProposedEvent['data'];
  return {
    id,
    type,
    contentType: 'application/json',
    data,
    metadata: isPlain ? own : { ...own, [ENVELOPE]: envelope },
    exactJson: mayHoldLargeNumber(data) ? json.data : undefined,
  };
}

export function toLogEvent(recorded: RecordedEvent, stored: StoredBytes): LogEvent {
  const dataBytes = stored.getData_asU8();
  const metadataBytes = isObject(recorded.metadata) ? stored.getCustomMetadata_asU8() : undefined;
  const metadata = metadataBytes ? withExactDigits(recorded.metadata as Metadata, metadataBytes) : NO_METADATA;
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
    bytes: RECORD_BYTES + dataBytes.length + (metadataBytes?.length ?? 0),
  };
  const envelope = metadata[ENVELOPE];
  const unwrapped = isObject(envelope) ? unwrap(event, envelope) : event;
  const json = mayHoldLargeNumber(recorded.data) ? textOf(dataBytes) : undefined;
  return json !== undefined && holdsLargeNumber(json) ? { ...unwrapped, exactJson: json } : unwrapped;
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
  if (stream === undefined || isSystemName(stream) || stream.startsWith(INTERNAL)) return undefined;
  const { exactJson, ...rest } = event;
  return { ...rest, stream, type: STREAM_DELETED, revision: NO_STREAM, data: {}, metadata: NO_METADATA };
}

function deletedStream({ type, stream, data }: LogEvent): string | undefined {
  if (type === '$streamDeleted') return stream;
  const isSoftDelete = type === '$metadata' && stream.startsWith('$$') && isObject(data) && data.$tb === TRUNCATE_ALL;
  return isSoftDelete ? stream.slice(2) : undefined;
}

function unwrap(event: LogEvent, { version, recordedAt, claimedBy, imported, depth, shadowed }: Envelope): LogEvent {
  const metadata = { ...event.metadata, [ENVELOPE]: shadowed };
  if (shadowed === undefined) delete metadata[ENVELOPE];
  return {
    ...event,
    metadata,
    version: typeof version === 'number' ? version : event.version,
    recordedAt: typeof recordedAt === 'number' ? recordedAt : event.recordedAt,
    ...(typeof claimedBy === 'string' && { claimedBy }),
    ...((imported === true || isObject(imported)) && { imported: imported as LogEvent['imported'] }),
    ...(typeof depth === 'number' && { depth }),
  };
}

function isObject(value: unknown): value is Metadata {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !ArrayBuffer.isView(value);
}

/** Metadata has no schema to choose a form, so a number beyond 2^53 becomes text. */
function withExactDigits(metadata: Metadata, bytes: Uint8Array): Metadata {
  return mayHoldLargeNumber(metadata) ? (JSON.parse(quoteLargeNumbers(textOf(bytes))) as Metadata) : metadata;
}

function textOf(bytes: Uint8Array): string {
  return Buffer.from(bytes).toString();
}
