import { isLasting, toFailure, type Failure } from '../consumers/failure.js';
import { toParkedItem, type Parked } from '../consumers/parking.js';
import type { LogEvent } from '../log/event-log.js';
import { packEvent } from '../log/pack-event.js';
import type { Projection } from '../projections/define-projection.js';
import { Fold } from '../projections/fold.js';
import type { RowState } from '../projections/row-state.js';
import type { Discards } from './discards.js';
import { sampleKey, type GenerationTables, type Sample } from './generation-tables.js';

const SAMPLES_PER_TYPE = 4;
const SAMPLE_BYTES = 32 * 1024;

/** Changes to a generation's parked events and samples, by key. `null` deletes one. */
export type SideChanges = Map<string, Parked | Sample | null>;

/** A fold as a generation runs it: it skips discarded events, parks failing ones, and takes samples. */
export class GenerationFold extends Fold {
  private samples: readonly Sample[];
  private sampled = new Map<string, number>();

  constructor(
    projection: Projection,
    readonly tables: GenerationTables,
    private readonly partition: number,
    private readonly discards: Discards,
    storedSamples: readonly Sample[],
  ) {
    super(
      projection,
      tables.derived.map(({ derived }) => derived),
    );
    this.samples = storedSamples;
    this.forgetUncommitted();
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

  committed(side: SideChanges): void {
    for (const value of side.values()) if (value && 'type' in value) this.samples = [...this.samples, value];
  }

  /** So that a sample whose commit failed is taken again. */
  forgetUncommitted(): void {
    this.sampled = new Map();
    for (const { type } of this.samples) this.sampled.set(type, (this.sampled.get(type) ?? 0) + 1);
  }

  private park(state: RowState, event: LogEvent, id: string, failure: Failure | null, side: SideChanges): RowState {
    const { key, value } = toParkedItem(id, event, failure);
    side.set(key, value);
    return state.parked ? state : { ...state, parked: true };
  }

  private sample(before: RowState, event: LogEvent, id: string, after: RowState, side: SideChanges): void {
    const { type } = event;
    const taken = this.sampled.get(type) ?? 0;
    if (taken >= SAMPLES_PER_TYPE || before.bytes + event.bytes + after.bytes > SAMPLE_BYTES) return;
    this.sampled.set(type, taken + 1);
    const sample = { id, type, event: packEvent(event), before: before.row, after: after.row };
    side.set(sampleKey(this.partition, type, taken), sample);
  }
}
