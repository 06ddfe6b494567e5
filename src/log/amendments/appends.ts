import { randomUUID } from 'node:crypto';
import { INTERNAL, type EventLog, type StreamAppend } from '../event-log.js';
import { AMENDMENTS, type AmendmentRecord, type StoredRecord } from './amendment.js';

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
