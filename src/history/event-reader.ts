import { z } from 'zod';
import type { DeclaredType, RecordedEvent } from '../events/define-events.js';
import { isInternal } from '../events/names.js';
import { readEvent, streamIdOf } from '../events/read-event.js';
import { declarationsOf, readersOf, type Readers } from '../events/readers-of.js';
import type { EventLog, LogEvent } from '../log/event-log.js';
import { START, type Position } from '../log/position.js';
import { replay } from '../log/replay.js';
import { aBoolean, aSignal, aText, aWholeNumber, checkOptions, optionsOf } from '../schemas/check-options.js';
import { thaw } from '../values/freeze.js';
import { aPosition, headSince } from './head-since.js';
import { untilStopped } from './until-stopped.js';

export interface ReadOptions {
  /** The first revision to give. */
  readonly from?: number;
}

export interface ReadByNameOptions extends ReadOptions {
  /** Gives the events unchecked and as they were written, also one that its schema refuses. */
  readonly asStored?: boolean;
}

export interface ReadAllOptions {
  /** An event's position. The read starts with the next. */
  readonly after?: Position;
  /** Only events of these types, by today's names. */
  readonly types?: readonly string[];
  readonly signal?: AbortSignal;
}

export const someTypes = z.array(aText).describe('a list of event types');

const expected = {
  read: optionsOf({ from: aWholeNumber(0).optional() }),
  readByName: optionsOf({ from: aWholeNumber(0).optional(), asStored: aBoolean.optional() }),
  readAll: optionsOf({ after: aPosition.optional(), types: someTypes.optional(), signal: aSignal }),
};

/** Gives users the log's events. Those of a type that the app knows are checked and upcast; the others are as stored. */
export class EventReader {
  constructor(
    private readonly readers: Readers,
    private readonly log: EventLog,
    private readonly closing: AbortSignal,
  ) {}

  async *read(stream: string, options: ReadByNameOptions = {}): AsyncGenerator<RecordedEvent> {
    checkOptions('read', options, expected.readByName, 'invalid-input');
    const [readers, { from, asStored }] = [readersOf(this.readers, stream), options];
    for await (const event of usersEventsIn(this.log, stream, { from })) {
      yield callersCopyOf(event, asStored ? undefined : declarationsOf(readers, event.type)[0]);
    }
  }

  readAll(options: ReadAllOptions = {}): AsyncIterable<RecordedEvent> {
    checkOptions('readAll', options, expected.readAll, 'invalid-input');
    const { after = START, types, signal } = options;
    // Asked for now, as the caller may append more before it starts to iterate, or may never start.
    const head = headSince(this.log, after);
    head.catch(() => undefined);
    const wanted = types && new Set(types);
    return untilStopped(signal, this.closing, (stop) => this.between(after, head, wanted, stop));
  }

  private async *between(
    after: Position,
    head: Promise<Position>,
    types: ReadonlySet<string> | undefined,
    signal: AbortSignal,
  ): AsyncGenerator<RecordedEvent> {
    for await (const events of replay(this.log, after, await head, signal)) {
      for (const event of events) {
        if (isInternal(event.type)) continue;
        const [declared] = declarationsOf(readersOf(this.readers, event.stream), event.type);
        if (!types || types.has(declared?.type ?? event.type)) yield callersCopyOf(event, declared);
      }
    }
  }
}

/** A stream without the events that indextable has written for itself. */
export async function* usersEventsIn(log: EventLog, stream: string, options: ReadOptions): AsyncGenerator<LogEvent> {
  checkOptions('read', options, expected.read, 'invalid-input');
  for await (const events of log.readStream(stream, options)) yield* events.filter(({ type }) => !isInternal(type));
}

/** The log may share its events with the workers, and the caller is free to change this one. */
export function callersCopyOf(
  event: LogEvent,
  declared: DeclaredType | undefined,
  streamId = streamIdOf(event.stream),
): RecordedEvent {
  const recorded = readEvent(event, declared, streamId);
  return { ...recorded, data: declared ? recorded.data : thaw(recorded.data), metadata: thaw(recorded.metadata) };
}
