import { Discards } from '../generations/discards.js';
import { isLasting, toFailure } from '../generations/failure.js';
import type { Generation } from '../generations/generation.js';
import { parkedKey, type NoteChanges, type WitnessNote } from '../generations/notes.js';
import { encodeKey } from '../keys/key-codec.js';
import { under } from '../keys/key-range.js';
import type { LogEvent } from '../log/event-log.js';
import { packEvent } from '../log/pack-event.js';
import type { Projection } from '../projections/define-projection.js';
import { Fold } from '../projections/fold.js';
import type { RowState } from '../projections/row-state.js';
import type { Runtime } from './runtime.js';

const WITNESSES_PER_TYPE = 4;
const WITNESS_BYTES = 32 * 1024;

/** A fold with its bookkeeping: it skips discarded events, parks failing ones, and takes witnesses. */
export class Stepper {
  private witnesses: Map<string, number>;

  private constructor(
    readonly fold: Fold,
    private readonly partition: number,
    private readonly discards: Discards,
    private readonly storedWitnesses: Map<string, number>,
  ) {
    this.witnesses = new Map(storedWitnesses);
  }

  static async open(
    runtime: Runtime,
    projection: Projection,
    generation: Generation,
    partition: number,
  ): Promise<Stepper> {
    const [discards, notes] = await Promise.all([
      Discards.load(runtime.store, projection.name),
      runtime.catalog.tablesOf(generation).notes.all(under('witness', partition)),
    ]);
    const witnesses = new Map<string, number>();
    for (const { value } of notes) count(witnesses, (value as WitnessNote).type);
    return new Stepper(new Fold(projection, generation.indexes), partition, discards, witnesses);
  }

  /** Throws `invalid-event` or `handler-failed`, unless the projection parks. */
  step(state: RowState, event: LogEvent, id: string, notes: NoteChanges): RowState {
    if (this.discards.has(id, event)) return state;
    if (state.parked) {
      notes.set(parkedKey(id, event), { id, event: packEvent(event), failure: null });
      return state;
    }
    try {
      const next = this.fold.step(state, event, id);
      if (next !== state) this.witness(state, event, id, next, notes);
      return next;
    } catch (error) {
      if (this.fold.projection.onError !== 'park' || !isLasting(error)) throw error;
      notes.set(parkedKey(id, event), { id, event: packEvent(event), failure: toFailure(error) });
      return { ...state, parked: true };
    }
  }

  /** Says what became of some notes, so that a witness that was lost is taken again. */
  settle(notes: NoteChanges, isStored: boolean): void {
    if (!isStored) this.witnesses = new Map(this.storedWitnesses);
    else for (const note of notes.values()) if (note && 'type' in note) count(this.storedWitnesses, note.type);
  }

  private witness(before: RowState, event: LogEvent, id: string, after: RowState, notes: NoteChanges): void {
    const { type } = event;
    const taken = this.witnesses.get(type) ?? 0;
    if (taken >= WITNESSES_PER_TYPE || before.bytes + event.bytes + after.bytes > WITNESS_BYTES) return;
    count(this.witnesses, type);
    const note = { id, type, event: packEvent(event), before: before.row, after: after.row };
    notes.set(encodeKey('witness', this.partition, type, taken), note);
  }
}

function count(counts: Map<string, number>, type: string): void {
  counts.set(type, (counts.get(type) ?? 0) + 1);
}
