import { isLasting, toFailure, type Failure } from '../consumers/failure.js';
import { toParkedItem } from '../consumers/parking.js';
import type { LogEvent } from '../log/event-log.js';
import { packEvent } from '../log/pack-event.js';
import type { Projection } from '../projections/define-projection.js';
import { readsJoins } from '../projections/derived-layout.js';
import { Fold } from '../projections/fold.js';
import type { Join } from '../projections/joins/join.js';
import type { RowState } from '../projections/row-state.js';
import type { Fields } from '../values/plain-data.js';
import type { Discards } from './discards.js';
import type { GenerationTables } from './generation-tables.js';
import type { SideChanges } from './row-batch.js';
import { labelOfHandler, type Sampler } from './samples.js';

/** All that one partition of a generation folds. */
export interface Folds {
  readonly projection: Projection;
  readonly tables: GenerationTables;
  readonly sampler: Sampler;
  readonly own: GenerationFold;
  /** The other projection of each join. */
  readonly sources: readonly { readonly join: Join; readonly fold: GenerationFold }[];
}

/** A fold as a generation runs it: it skips discarded events, parks failing ones, and takes samples. */
export class GenerationFold extends Fold {
  private constructor(
    private readonly discards: Discards,
    private readonly sampler: Sampler,
    private readonly join: string | undefined,
    private readonly onMisfit: () => void,
    ...fold: ConstructorParameters<typeof Fold>
  ) {
    super(...fold);
  }

  static ofOwnRows(
    projection: Projection,
    tables: GenerationTables,
    discards: Discards,
    sampler: Sampler,
  ): GenerationFold {
    const { joins } = projection;
    const derived = tables.derived.filter(({ record }) => !readsJoins(record, joins)).map((stored) => stored.derived);
    return new GenerationFold(
      discards,
      sampler,
      undefined,
      () => (tables.hasMetMisfit = true),
      projection,
      derived,
      joins,
    );
  }

  static ofSource({ name, from }: Join, discards: Discards, sampler: Sampler): GenerationFold {
    return new GenerationFold(discards, sampler, name, () => undefined, from);
  }

  /** Throws `invalid-event` or `handler-failed`, unless the projection parks. */
  apply(state: RowState, event: LogEvent, id: string, side: SideChanges): RowState {
    if (this.discards.has(id, event)) return state;
    if (state.parked) return this.park(state, event, id, null, side);
    try {
      const next = this.step(state, event, id);
      if (next !== state) this.sample(state, event, id, next, side);
      return next;
    } catch (error) {
      if (this.projection.onError !== 'park' || !isLasting(error)) throw error;
      return this.park(state, event, id, toFailure(error), side);
    }
  }

  protected override check(row: Fields, bytes: number): void {
    try {
      super.check(row, bytes);
    } catch (error) {
      this.onMisfit();
      throw error;
    }
  }

  private park(state: RowState, event: LogEvent, id: string, failure: Failure | null, side: SideChanges): RowState {
    const { key, value } = toParkedItem(id, event, failure);
    side.set(key, value);
    return state.parked ? state : { ...state, parked: true };
  }

  private sample(before: RowState, event: LogEvent, id: string, after: RowState, side: SideChanges): void {
    const { type } = event;
    const { join, sampler } = this;
    if (!sampler.wants(labelOfHandler(type, join), before.bytes + event.bytes + after.bytes)) return;
    const rows = { before: before.row && this.ownPartOf(before.row), after: after.row };
    sampler.take({ id, type, event: packEvent(event), ...rows, ...(join !== undefined && { join }) }, side);
  }
}
