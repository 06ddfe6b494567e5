import { storedTypesOf } from '../events/define-events.js';
import { isInternal, isReserved } from '../events/names.js';
import { eventError, readEvent } from '../events/read-event.js';
import { ERASED, REDACTED } from '../log/amendments/amendment.js';
import { NO_STREAM, type LogEvent } from '../log/event-log.js';
import { packEvent } from '../log/pack-event.js';
import { START, type Position } from '../log/position.js';
import { parse } from '../schemas/schema.js';
import { Freezer } from '../values/freeze.js';
import type { Fields } from '../values/plain-data.js';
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
  /** One packed event of each type and version, by which a snapshot notices other handlers. */
  readonly samples: Readonly<Record<string, string>>;
  readonly isErased?: true;
};

export const EMPTY_STREAM: StreamState = {
  state: null,
  revision: NO_STREAM,
  eventId: '',
  userRevision: NO_STREAM,
  userPosition: START,
  bytes: 0,
  samples: {},
};

const SAMPLE_BYTES = 4 * 1024;

/** Throws `invalid-event` or `handler-failed`. */
export function evolve(aggregate: Aggregate, from: StreamState, events: readonly LogEvent[]): StreamState {
  const last = events.at(-1);
  if (!last) return from;
  if (last.type === ERASED) return { ...EMPTY_STREAM, revision: last.revision, eventId: last.id, isErased: true };
  let { state, userRevision, userPosition, bytes, samples } = from;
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
    // A caller that expects a revision from before a redaction has decided on the old values.
    if (event.type === REDACTED) userRevision = event.revision;
    if (isInternal(event.type)) continue;
    [userRevision, userPosition] = [event.revision, event.position];
    const handling = aggregate.handlers.get(event.type);
    if (!handling) {
      checkKnown(aggregate, event);
      continue;
    }
    if (aggregate.snapshotVersion !== undefined) samples = withSample(samples, event);
    const recorded = readEvent(event, handling, event.stream.slice(aggregate.name.length + 1));
    state = blame(event, () => {
      const next = handling.handle(state, recorded);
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
    bytes = Object.values(samples).reduce((sum, sample) => sum + sample.length, freezer.bytes);
  }
  return { state, revision: last.revision, eventId: last.id, userRevision, userPosition, bytes, samples };
}

/** A type that this code has never heard of may come from a newer release, or have been renamed in this one. */
function checkKnown(aggregate: Aggregate, event: LogEvent): void {
  if (storedTypesOf(aggregate.events).has(event.type) || isReserved(event.type)) return;
  const remedy = 'declare it in defineEvents, or list it there under "renamed" or "ignored"';
  throw eventError('invalid-event', event, `is unknown to aggregate "${aggregate.name}"`, remedy);
}

function withSample(samples: StreamState['samples'], event: LogEvent): StreamState['samples'] {
  const kind = `${event.version} ${event.type}`;
  return kind in samples || event.bytes > SAMPLE_BYTES ? samples : { ...samples, [kind]: packEvent(event) };
}
