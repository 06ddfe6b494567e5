import { randomUUID } from 'node:crypto';
import { hasCode, IndexTableError } from '../errors.js';
import {
  INTERNAL,
  NO_STREAM,
  type EventLog,
  type LogEvent,
  type NewEvent,
  type StreamAppend,
} from '../log/event-log.js';

/** An append of one of indextable's own events, which no fold and no export sees. */
export function internalAppend(
  stream: string,
  after: Pick<LogEvent, 'revision'> | undefined | 'any',
  type:
    'Claimed' | 'Marker' | 'Erased' | 'Redacted' | 'KeysScanned' | 'KeyUsed' | 'TimerSet' | 'TimerDiscarded' | 'Ledger',
  data: object,
  more?: Partial<NewEvent>,
): StreamAppend {
  return {
    stream,
    expected: after === 'any' ? after : (after?.revision ?? NO_STREAM),
    events: [{ id: randomUUID(), type: INTERNAL + type, version: 1, data: JSON.stringify(data), ...more }],
  };
}

/** For an append that a command only waits for. Whatever became of it, the command itself has written nothing. */
export function appendOnTheSide(log: EventLog, ...parts: StreamAppend[]): ReturnType<EventLog['append']> {
  return log.append(parts).catch((cause: unknown) => {
    throw hasCode(cause, 'outcome-unknown') ? new IndexTableError('unavailable', cause.message, { cause }) : cause;
  });
}
