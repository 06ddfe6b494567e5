import { Freezer } from '../data/freeze.js';
import type { Fields } from '../data/plain-data.js';
import { parse } from '../data/schema.js';
import { isInternal } from '../events/names.js';
import { eventError, readEvent, streamIdOf } from '../events/read-event.js';
import { NO_STREAM, type LogEvent } from '../log/event-log.js';
import { START, type Position } from '../log/position.js';
import type { Aggregate } from './define-aggregate.js';

/** An aggregate's stream, folded up to its last event. */
export type StreamState = {
  readonly state: Fields | null;
  readonly revision: number;
  readonly eventId: string;
  /** The same as `revision`, unless the stream ends in markers, which users never see. */
  readonly userRevision: number;
  readonly userPosition: Position;
  /** Roughly the state's size. */
  readonly bytes: number;
};

export const EMPTY_STREAM: StreamState = {
  state: null,
  revision: NO_STREAM,
  eventId: '',
  userRevision: NO_STREAM,
  userPosition: START,
  bytes: 0,
};

/** Throws `invalid-event` or `handler-failed`. */
export function evolve(aggregate: Aggregate, from: StreamState, events: readonly LogEvent[]): StreamState {
  const last = events.at(-1);
  if (!last) return from;
  let { state, userRevision, userPosition, bytes } = from;
  // A long stream's state is copied once at the end; in between, only its new parts are.
  const between = events.length > 1 ? new Freezer(new WeakSet()) : undefined;
  let changedBy: LogEvent | undefined;
  const blame = <Result>(event: LogEvent, work: () => Result): Result => {
    try {
      return work();
    } catch (cause) {
      throw eventError('handler-failed', event, `failed in aggregate "${aggregate.name}"`, cause);
    }
  };

  for (const event of events) {
    if (isInternal(event.type)) continue;
    [userRevision, userPosition] = [event.revision, event.position];
    const handler = aggregate.handlers.get(event.type);
    if (!handler) continue;
    const recorded = readEvent(event, aggregate.events[event.type], streamIdOf(event.stream));
    state = blame(event, () => {
      const next = handler(state, recorded);
      return (between ? between.copy(next) : next) as Fields | null;
    });
    changedBy = event;
  }

  if (changedBy) {
    const freezer = new Freezer();
    state = blame(changedBy, () => {
      if (state !== null) parse(aggregate.state, state);
      return freezer.copy(state) as Fields | null;
    });
    bytes = freezer.bytes;
  }
  return { state, revision: last.revision, eventId: last.id, userRevision, userPosition, bytes };
}
