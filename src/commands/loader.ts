import { z } from 'zod';
import { storedTypesOf, type RecordedEvent } from '../events/define-events.js';
import { isInternal } from '../events/names.js';
import { callersCopyOf, usersEventsIn, type ReadOptions } from '../history/event-reader.js';
import { aPosition, headSince } from '../history/head-since.js';
import type { EventLog, LogEvent } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import { checkOptions, findNamed, optionsOf } from '../schemas/check-options.js';
import type { Frozen } from '../values/plain-data.js';
import type { Aggregate } from './define-aggregate.js';
import { streamOf } from './parse-input.js';
import { EMPTY_STREAM, evolve, type StreamState } from './stream-state.js';
import type { StreamStates } from './stream-states.js';

export type Loaded<State> = { state: Frozen<State> | null; revision: number };

export interface LoadOptions {
  /** Stops before the stream's first event that is later than this time or position. */
  readonly asOf?: Date | Position;
}

const expected = optionsOf({ asOf: z.date().or(aPosition).optional().describe('a valid Date or a position') });

/** Gives users an aggregate's state and events. */
export class Loader {
  constructor(
    private readonly aggregates: readonly Aggregate[],
    private readonly states: StreamStates,
    private readonly log: EventLog,
  ) {}

  readonly load = async <State>(
    aggregate: Aggregate<State>,
    id: string | number,
    options?: LoadOptions,
  ): Promise<Loaded<State>> => {
    if (options !== undefined) checkOptions('load', options, expected, 'invalid-input');
    const own = findNamed('The app', 'aggregate', this.aggregates, aggregate);
    const [stream, asOf] = [streamOf(own, id), options?.asOf];
    const { state, userRevision } = await (asOf ? this.stateAsOf(own, stream, asOf) : this.states.load(own, stream));
    return { state: state as Frozen<State> | null, revision: userRevision };
  };

  /** Only events of the types that the aggregate declares. */
  async *read(aggregate: Aggregate, id: unknown, options: ReadOptions = {}): AsyncGenerator<RecordedEvent> {
    const own = findNamed('The app', 'aggregate', this.aggregates, aggregate);
    const types = storedTypesOf(own.events);
    for await (const event of usersEventsIn(this.log, streamOf(own, id), options)) {
      const declared = types.get(event.type);
      if (typeof declared === 'object') yield callersCopyOf(event, declared, String(id));
      // No handler takes it, so this only refuses a type that the aggregate does not know.
      else evolve(own, EMPTY_STREAM, [event]);
    }
  }

  /** From the stream's start, as the cache and the snapshots are for its latest state alone. */
  private async stateAsOf(aggregate: Aggregate, stream: string, asOf: Date | Position): Promise<StreamState> {
    if (typeof asOf === 'string') await headSince(this.log, asOf);
    const isLater = ({ type, position, recordedAt }: LogEvent): boolean =>
      !isInternal(type) && (typeof asOf === 'string' ? position > asOf : recordedAt > asOf.getTime());
    let folded = EMPTY_STREAM;
    for await (const events of this.log.readStream(stream)) {
      const end = events.findIndex(isLater);
      if (end >= 0) return evolve(aggregate, folded, events.slice(0, end));
      folded = evolve(aggregate, folded, events);
    }
    return folded;
  }
}
