import { findNamed } from '../schemas/check-options.js';
import type { Frozen } from '../values/plain-data.js';
import type { Aggregate } from './define-aggregate.js';
import { streamOf } from './parse-input.js';
import type { StreamStates } from './stream-states.js';

export type Loaded<State> = { state: Frozen<State> | null; revision: number };

/** Gives users an aggregate's state. */
export class Loader {
  constructor(
    private readonly aggregates: readonly Aggregate[],
    private readonly states: StreamStates,
  ) {}

  readonly load = async <State>(aggregate: Aggregate<State>, id: string | number): Promise<Loaded<State>> => {
    const own = findNamed('The app', 'aggregate', this.aggregates, aggregate);
    const { state, userRevision } = await this.states.load(own, streamOf(own, id));
    return { state: state as Frozen<State> | null, revision: userRevision };
  };
}
