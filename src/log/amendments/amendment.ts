import { IndexTableError } from '../../errors.js';
import { INTERNAL, type LogEvent } from '../log-event.js';
import type { Position } from '../position.js';

// An amendment is an erasure or a redaction. It is recorded first, and from then on readers apply it to the events
// that they read. It is finished once nothing that is stored needs it any more.

export const AMENDMENTS = `${INTERNAL}amendments`;

/** The last event of an erased stream, on the built-in log. */
export const ERASED = `${INTERNAL}Erased`;
/** Stands in a stream after the events that were redacted, so that a state which was folded from them is given up. */
export const REDACTED = `${INTERNAL}Redacted`;
/** What is left of an erased event: its place and its time. */
export const BLANK = `${INTERNAL}Blank`;

/** By the type's name in the log, and then by path: the new value. */
export type Changes = Readonly<Record<string, Readonly<Record<string, unknown>>>>;

export type Request =
  | { readonly kind: 'erase'; readonly streams: readonly string[] }
  | { readonly kind: 'redact'; readonly streams: readonly [string]; readonly changes: Changes };

/** With its place among the records. */
export type Amendment = Request & Pick<LogEvent, 'revision' | 'position' | 'recordedAt'>;

/** With `filed`, the stream table has every event up to that number, and no process may keep its own copy of one. */
export type AmendmentRecord = { readonly filed?: number } & (
  | Request
  /** Empties internal streams whose names give data away. `positions` are all of their events. */
  | { readonly kind: 'reset'; readonly positions: readonly Position[] }
  /** Every amendment up to that revision is finished. */
  | { readonly kind: 'finish'; readonly through: number }
);

/** Reading from the revision `base` on gives all that is unfinished. */
export type StoredRecord = AmendmentRecord & { readonly base: number };

export function amendedMeanwhile(): IndexTableError {
  return new IndexTableError('not-ready', 'An erasure or a redaction has run at the same time: try again');
}
