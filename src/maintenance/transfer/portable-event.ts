import { randomUUID } from 'node:crypto';
import { v5 as uuidOfName } from 'uuid';
import { anObject, anything, aWholeNumber, checkOptions, expectation, optional } from '../../data/check-options.js';
import { fieldOf, isRecord, isScalar } from '../../data/plain-data.js';
import type { Schema } from '../../data/schema.js';
import { IndexTableError, messageOf } from '../../errors.js';
import { checkName } from '../../events/names.js';
import { readersOf, type Readers } from '../../events/readers-of.js';
import { checkEventSize, toJson } from '../../events/to-json.js';
import { currentVersionOf, parseVersion } from '../../events/versioned.js';
import type { Metadata, NewEvent } from '../../log/event-log.js';

/** An event outside any log: what `import` takes and `export` gives. */
export interface PortableEvent {
  readonly stream: string;
  readonly type: string;
  readonly data: unknown;
  readonly metadata?: Metadata;
  /** An event whose id its stream already has is skipped. One that is no UUID is turned into one, always the same. */
  readonly id?: string;
  /** A `Date`, or ISO 8601 text with an offset. */
  readonly recordedAt?: Date | string;
  /** Which of a `versioned` type's schemas the data follows. Left out, it is the first. */
  readonly version?: number;
}

export interface CheckedEvent {
  readonly stream: string;
  readonly event: NewEvent;
  readonly bytes: number;
  readonly hasOwnId: boolean;
}

const UUID = /^(?!0{8}(-0{4}){3}-0{12})[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const ID_NAMESPACE = '0b7f3f0a-2c1e-4d0b-8d55-7d1c9a6e4f21';
const ISO_TIME = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)$/i;

function isTime(value: unknown): boolean {
  if (value instanceof Date) return isScalar(value);
  const day = typeof value === 'string' ? ISO_TIME.exec(value)?.[1] : undefined;
  // `Date` takes 30 February for 2 March.
  return day !== undefined && isScalar(new Date(value as string)) && new Date(day).toISOString().startsWith(day);
}

const expected = {
  stream: anything,
  type: anything,
  data: expectation('a JSON value', (value) => value !== undefined),
  metadata: optional(anObject),
  id: optional(expectation('text', (value) => typeof value === 'string' && value !== '')),
  recordedAt: optional(expectation('a time with its offset, such as 2027-01-31T09:30:00Z', isTime)),
  version: optional(aWholeNumber(1)),
};

/** The check throws `invalid-input` or `too-large`, naming the event by `label`. */
export function eventChecker(
  readers: Readers,
  unchecked = false,
): (label: string, given: PortableEvent) => CheckedEvent {
  const schemasOf = (stream: string, type: string): Schema[] =>
    unchecked ? [] : readersOf(readers, stream).flatMap((events) => fieldOf(events, type) ?? []);
  return (label, given) => checkEvent(label, given, schemasOf);
}

function checkEvent(
  label: string,
  given: PortableEvent,
  schemasOf: (stream: string, type: string) => readonly Schema[],
): CheckedEvent {
  if (!isRecord(given))
    throw new IndexTableError('invalid-input', `${label}: expected an object with stream, type and data`);
  checkOptions(label, given, expected, 'invalid-input');
  try {
    const { stream, type, id, recordedAt, version = 1 } = given;
    checkName('stream', stream);
    checkName('type', type);
    const data = toJson('its data', given.data);
    const metadata = given.metadata && toJson('its metadata', given.metadata);
    const bytes = checkEventSize('it', data, metadata) + stream.length + type.length + 100;
    for (const schema of schemasOf(stream, type)) checkFit(type, schema, version, data);
    const uuid =
      id === undefined ? randomUUID() : UUID.test(id) ? id.toLowerCase() : uuidOfName(id.toWellFormed(), ID_NAMESPACE);
    const time = recordedAt === undefined ? undefined : new Date(recordedAt).getTime();
    return {
      stream,
      event: { id: uuid, type, version, data, metadata, recordedAt: time },
      bytes,
      hasOwnId: id !== undefined,
    };
  } catch (cause) {
    const code = cause instanceof IndexTableError ? cause.code : 'invalid-input';
    throw new IndexTableError(code, `${label}: ${messageOf(cause)}`, { cause });
  }
}

function checkFit(type: string, schema: Schema, version: number, data: string): void {
  try {
    parseVersion(schema, version, JSON.parse(data));
  } catch (cause) {
    const which = currentVersionOf(schema) > 1 ? `version ${version} of ${type}` : type;
    throw new IndexTableError('invalid-input', `its data does not fit the schema of ${which}: ${messageOf(cause)}`);
  }
}
