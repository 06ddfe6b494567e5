import type { ParkedEvents } from '../consumers/parking.js';
import type { Projection } from '../projections/define-projection.js';
import type { Reaction } from '../reactions/define-reaction.js';
import type { ParkedStreams } from '../reactions/parked-streams.js';
import type { ReactionControls } from '../reactions/reaction-controls.js';
import { findNamed, namesOf } from '../schemas/check-options.js';
import type { Controls } from '../tables/controls.js';
import type { Dropper } from '../tables/drop.js';
import type { ParkedRows } from '../tables/parked-rows.js';
import type { AppDefinition } from './define-app.js';

export type ProjectionOrReaction = Projection | Reaction | string;

export interface Dropped {
  /** Of a projection. */
  readonly generations: number[];
  /** Only of a reaction: the event types that it has given up. */
  readonly types?: string[];
}

/** Takes what an operator asks of a name to the projection or the reaction that has it. */
export class Operator {
  constructor(
    private readonly definition: AppDefinition,
    private readonly controls: Controls,
    private readonly parkedRows: ParkedRows,
    private readonly dropper: Dropper,
    private readonly reactions: ReactionControls,
    private readonly parkedStreams: ParkedStreams,
  ) {}

  pause(wanted: ProjectionOrReaction): Promise<void> {
    const own = this.own(wanted);
    return 'subjects' in own ? this.reactions.pause(own) : this.controls.pause(own);
  }

  resume(wanted: ProjectionOrReaction): Promise<void> {
    const own = this.own(wanted);
    return 'subjects' in own ? this.reactions.resume(own) : this.controls.resume(own);
  }

  parked(wanted: ProjectionOrReaction): ParkedEvents {
    const own = this.own(wanted);
    return 'subjects' in own ? this.parkedStreams.of(own) : this.parkedRows.of(own);
  }

  async drop(name: string, signal: AbortSignal): Promise<Dropped> {
    const own = this.definition.reactions.find((reaction) => reaction.name === name);
    if (own) return { generations: [], types: await this.reactions.dropUnhandled(own) };
    const isProjection = namesOf(this.definition.projections).includes(name) || !(await this.reactions.isStarted(name));
    return isProjection ? this.dropper.drop(name, signal) : { generations: [], types: await this.reactions.drop(name) };
  }

  private own(wanted: ProjectionOrReaction): Projection | Reaction {
    const { projections, reactions } = this.definition;
    const kind = reactions.length > 0 ? 'projection or reaction' : 'projection';
    return findNamed<Projection | Reaction>('The app', kind, [...projections, ...reactions], wanted);
  }
}
