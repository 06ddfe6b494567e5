import type { Position } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import type { Need } from './waiting-list.js';

/** In a process that works on demand, does for a query what workers otherwise would. */
export interface Demand {
  readonly isActive: boolean;
  /**
   * Resolves once the projection can answer at the position, or is known to have failed.
   * Without a position it makes for the end of the log, but does not wait for a worker or through a pause.
   */
  meet(projection: Projection, need: Need, position: Position | undefined, signal: AbortSignal): Promise<void>;
}
