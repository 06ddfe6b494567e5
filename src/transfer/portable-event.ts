import { z } from 'zod';
import { unpackInput } from '../commands/packed-input.js';
import { ERROR_CODES, IndexTableError } from '../errors.js';
import { NO_STREAM, type Handled, type Metadata } from '../log/event-log.js';
import { LONGEST_FAILURE } from '../reactions/queue.js';
import type { Timer } from '../reactions/timer.js';
import { aName, anObject, anything, aText, aWholeNumber, checkOptions, optionsOf } from '../schemas/check-options.js';
import type { Discard } from '../tables/discards.js';
import { bareName } from '../text/near-miss.js';
import { parseDate } from '../values/dates.js';
import { parseJson } from '../values/parse-json.js';
import { isRecord, isScalar, setField } from '../values/plain-data.js';
import type { PortableKey } from './portable-keys.js';

/** With why it failed, if it is parked. */
export type PortableTimer = Timer & { readonly parked?: string };

/** The type of the line that stands for an erased stream in an export. An import erases that stream. */
export const ERASURE = '$erased';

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
  /** From `export`: what each reaction has made of it. Only a reaction with `start: 'beginning'` runs one that it is not listed for. */
  readonly reactions?: Readonly<Record<string, Handled>>;
  /** From `export`: pending timers that move with this event. */
  readonly timers?: readonly PortableTimer[];
}

const aDigest = z.hex().length(32).describe('32 hexadecimal digits');
const aList = z.array(z.unknown()).optional().describe('a list');
const isTime = (value: unknown): boolean =>
  typeof value === 'string' ? value.includes(':') && !!parseDate(value) : value instanceof Date && isScalar(value);

const aFailure = z.string().max(LONGEST_FAILURE).describe(`text of at most ${LONGEST_FAILURE} characters`);
const aHandled = z.union([z.enum(['done', 'due']), optionsOf({ parked: aFailure })]);

const expected = optionsOf({
  stream: anything,
  type: anything,
  data: z.custom((value) => value !== undefined).describe('a JSON value'),
  metadata: anObject.optional(),
  id: aText.optional(),
  recordedAt: z.custom(isTime).optional().describe('a time with its offset, such as 2027-01-31T09:30:00Z'),
  version: aWholeNumber(1).optional(),
  keys: aList,
  discards: aList,
  reactions: z
    .record(aName, aHandled)
    .optional()
    .describe('an object with "done", "due" or { parked } for each reaction'),
  timers: aList,
});
const aRevision = aWholeNumber(NO_STREAM).optional();
const aRefusal = optionsOf({ code: z.enum(ERROR_CODES), message: z.string(), details: anObject });
const expectedOfKey = optionsOf({
  ...{ hash: aDigest, request: aDigest, stream: aText.optional(), revision: aRevision, cause: aText.optional() },
  source: aText.optional(),
  refusal: aRefusal.optional().describe('an object with code, message and details'),
});
const expectedOfTimer = optionsOf({
  ...{ reaction: aName, hash: aDigest, command: aName, metadata: anObject, cause: aText, parked: aFailure.optional() },
  ...{ source: aText.optional(), target: aText.optional() },
  at: z.int().describe('milliseconds since 1970'),
  input: z.string().refine(isPacked).describe('text, as an export wrote it'),
});
const expectedOfDiscard = optionsOf({ projection: aName, id: z.string().describe('text') });
const fieldNames = new Map(Object.keys(expected.shape).map((name) => [bareName(name), name]));

/** Checks an event's fields, which may be as an SQL database dumps a row. */
export function toPortableEvent(label: string, given: unknown): PortableEvent {
  if (!isRecord(given)) {
    throw new IndexTableError('invalid-input', `${label}: expected an object with stream, type and data`);
  }
  const fields: Record<string, unknown> = {};
  for (const written of Object.keys(given)) {
    const known = Object.hasOwn(expected.shape, written) ? written : fieldNames.get(bareName(written));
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
  for (const timer of event.timers ?? []) checkOptions(`${label}, timers`, timer, expectedOfTimer, 'invalid-input');
  return event;
}

function isPacked(input: string): boolean {
  try {
    return (unpackInput(input), true);
  } catch {
    return false;
  }
}
