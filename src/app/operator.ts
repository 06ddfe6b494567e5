import type { ParkedEvents } from '../consumers/parking.js';
import type { Projection } from '../projections/define-projection.js';
import type { Page } from '../queries/query-types.js';
import type { Reaction } from '../reactions/define-reaction.js';
import type { ParkedStreams } from '../reactions/parked-streams.js';
import type { PendingTimer, PendingTimers, TimerPaging } from '../reactions/pending-timers.js';
import type { ReactionControls } from '../reactions/reaction-controls.js';
import { findNamed } from '../schemas/check-options.js';
import type { Controls } from '../tables/controls.js';
import type { Dropper } from '../tables/drop.js';
import type { ParkedRows } from '../tables/parked-rows.js';
import type { AppDefinition } from './define-app.js';

export type ProjectionOrReaction = Projection | Reaction | string;

export interface DropOptions {
  /** Refuses a name that only the other kind has. */
  readonly kind?: 'projection' | 'reaction';
  readonly signal?: AbortSignal;
}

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
    private readonly pendingTimers: PendingTimers,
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

  timers(wanted: Reaction | string, options: TimerPaging): Promise<Page<PendingTimer>> {
    return this.pendingTimers.page(findNamed('The app', 'reaction', this.definition.reactions, wanted), options);
  }

  async drop(name: string, kind: DropOptions['kind'], signal: AbortSignal): Promise<Dropped> {
    const own = this.definition.reactions.find((reaction) => reaction.name === name);
    // Where a projection and a reaction have had one name, the one that the config has lost is meant.
    const isReaction = kind
      ? kind === 'reaction'
      : own
        ? !(await this.dropper.has(name))
        : await this.reactions.has(name);
    if (!isReaction) return this.dropper.drop(name, signal);
    return { generations: [], types: await (own ? this.reactions.dropUnhandled(own) : this.reactions.drop(name)) };
  }

  private own(wanted: ProjectionOrReaction): Projection | Reaction {
    const { projections, reactions } = this.definition;
    const kind = reactions.length > 0 ? 'projection or reaction' : 'projection';
    return findNamed<Projection | Reaction>('The app', kind, [...projections, ...reactions], wanted);
  }
}
