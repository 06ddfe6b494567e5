import type { PortableKey } from '../../commands/idempotency.js';
import {
  aName,
  anObject,
  anything,
  aWholeNumber,
  checkOptions,
  expectation,
  optional,
} from '../../data/check-options.js';
import { parseDate } from '../../data/dates.js';
import { bareName } from '../../data/near-miss.js';
import { parseJson } from '../../data/parse-json.js';
import { fieldOf, isList, isRecord, isScalar, setField } from '../../data/plain-data.js';
import { IndexTableError } from '../../errors.js';
import type { Discard } from '../../generations/discards.js';
import type { Metadata } from '../../log/event-log.js';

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
  /** From `export`: the idempotency keys that move with this event. */
  readonly keys?: readonly PortableKey[];
  /** From `export`: the rows that have discarded it. */
  readonly discards?: readonly Discard[];
}

const aText = expectation('text', (value) => typeof value === 'string' && value !== '');
const aDigest = expectation('32 hexadecimal digits', (value) => /^[\da-f]{32}$/.test(String(value)));
const aList = optional(expectation('a list', isList));
const isTime = (value: unknown): boolean =>
  typeof value === 'string' ? value.includes(':') && !!parseDate(value) : value instanceof Date && isScalar(value);

const expected = {
  stream: anything,
  type: anything,
  data: expectation('a JSON value', (value) => value !== undefined),
  metadata: optional(anObject),
  id: optional(aText),
  recordedAt: optional(expectation('a time with its offset, such as 2027-01-31T09:30:00Z', isTime)),
  version: optional(aWholeNumber(1)),
  keys: aList,
  discards: aList,
};
const expectedOfKey = {
  hash: aDigest,
  request: aDigest,
  stream: optional(aText),
  revision: optional(aWholeNumber(-1)),
};
const expectedOfDiscard = { projection: aName, id: expectation('text', (value) => typeof value === 'string') };
const fieldNames = new Map(Object.keys(expected).map((name) => [bareName(name), name]));

/** Checks an event's fields, which may be as an SQL database dumps a row. */
export function toPortableEvent(label: string, given: unknown): PortableEvent {
  if (!isRecord(given)) {
    throw new IndexTableError('invalid-input', `${label}: expected an object with stream, type and data`);
  }
  const fields: Record<string, unknown> = {};
  for (const written of Object.keys(given)) {
    const known = fieldOf(expected, written) ? written : fieldNames.get(bareName(written));
    const name = known === undefined || (known !== written && known in given) ? written : known;
    const value = given[written];
    if (value !== null || name === 'data') setField(fields, name, value);
  }
  if (Number.isSafeInteger(fields.id)) fields.id = String(fields.id);
  if (typeof fields.metadata === 'string')
    fields.metadata = parseJson(`${label}, metadata`, fields.metadata) ?? undefined;

  checkOptions(label, fields, expected, 'invalid-input');
  const event = fields as unknown as PortableEvent;
  for (const key of event.keys ?? []) checkOptions(`${label}, keys`, key, expectedOfKey, 'invalid-input');
  for (const each of event.discards ?? []) checkOptions(`${label}, discards`, each, expectedOfDiscard, 'invalid-input');
  return event;
}
