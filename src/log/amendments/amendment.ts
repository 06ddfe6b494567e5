import { randomUUID } from 'node:crypto';
import { IndexTableError } from '../../errors.js';
import { INTERNAL, type EventLog, type LogEvent, type StreamAppend } from '../event-log.js';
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

/** An append of a record, which conflicts unless this process knows all those before it. */
export function recordAppend({ amendments }: Pick<EventLog, 'amendments'>, record: AmendmentRecord): StreamAppend {
  const base = (record.kind === 'finish' ? record.through : amendments.finishedThrough) + 1;
  const data = JSON.stringify({ ...record, base } satisfies StoredRecord);
  const events = [{ id: randomUUID(), type: `${INTERNAL}Amendment`, version: 1, data }];
  return { stream: AMENDMENTS, expected: amendments.revision, events };
}

/** A part of an append that only expects a revision or, with `any`, that the stream is not erased. */
export function expecting(log: EventLog, stream: string, expected: StreamAppend['expected']): StreamAppend[] {
  return log.appendsAtomically ? [{ stream, expected, events: [] }] : [];
}

/** Take it before a read. An append that has it conflicts if an amendment may have changed what was read. */
export function expectingNoAmendment(log: EventLog): StreamAppend[] {
  return log.appendsAtomically ? expecting(log, AMENDMENTS, log.amendments.revision) : [];
}

export function amendedMeanwhile(): IndexTableError {
  return new IndexTableError('not-ready', 'An erasure or a redaction has run at the same time: try again');
}
