import {
  guardOf,
  writtenBy,
  type Checkpoint,
  type CheckpointGuard,
  type Partition,
} from '../generations/checkpoints.js';
import { isLasting } from '../generations/failure.js';
import type { GenerationTables } from '../generations/generation-tables.js';
import type { NoteChanges } from '../generations/notes.js';
import { bucketOf } from '../keys/bucket.js';
import type { LogEvent } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import { ABSENT, type RowState } from '../projections/row-state.js';
import type { Writes } from '../store/store.js';
import type { Causes } from '../tracing.js';
import { Draft } from './draft.js';
import { RowCache } from './row-cache.js';
import type { Runtime } from './runtime.js';
import { Stepper } from './stepper.js';

const NO_IDS: readonly string[] = [];
const SCALE_RECOVERY = 1.01;

export interface Staged {
  readonly guard: CheckpointGuard;
  readonly writes: Writes[];
  readonly events: number;
  readonly causes: Causes;
}

/**
 * Folds events into one partition. Changes gather in a draft, are staged as one guarded batch, and reach the cache only
 * once that is committed. The next draft can grow meanwhile.
 */
export class Projector {
  /** The share of the usual batch size to use. It shrinks whenever the store finds a batch too large. */
  private scale = 1;
  private readonly tables: GenerationTables;
  private readonly cache: RowCache;
  private draft: Draft;
  private staged: Draft | undefined;

  private constructor(
    private readonly runtime: Runtime,
    readonly partition: Partition,
    private readonly stepper: Stepper,
    public checkpoint: Checkpoint,
  ) {
    this.tables = runtime.catalog.tablesOf(partition.generation);
    this.cache = new RowCache(this.tables.rows, runtime.tuning.cacheBytes);
    this.draft = new Draft(stepper.fold);
  }

  static async open(
    runtime: Runtime,
    projection: Projection,
    partition: Partition,
    checkpoint: Checkpoint,
  ): Promise<Projector> {
    const stepper = await Stepper.open(runtime, projection, partition.generation, partition.index);
    return new Projector(runtime, partition, stepper, checkpoint);
  }

  /** The last event that was folded, be it committed or not. */
  get reached(): Position {
    return (this.draft.last ?? this.staged?.last ?? this.checkpoint).position;
  }

  get hasDraft(): boolean {
    return this.draft.events > 0;
  }

  /** Whether the draft does more than move the checkpoint. */
  get hasWrites(): boolean {
    return this.draft.rows.size + this.draft.notes.size > 0;
  }

  get isFull(): boolean {
    return this.draft.fullness(this.runtime.tuning.batchEvents) >= this.scale;
  }

  /**
   * Folds some of the events from `from` on, and gives the index of the first that is left.
   * If one fails, it throws, and the draft ends just before that event.
   */
  async fold(events: readonly LogEvent[], from: number): Promise<number> {
    const { reached } = this;
    while (from < events.length && (events[from] as LogEvent).position <= reached) from++;
    const routed = this.route(events.slice(from, from + this.cache.eventsPerFetch));
    const wanted = routed.flatMap(({ ids }) => ids);
    const states = await this.fetch(wanted, routed[0]?.ids.length);
    for (const { event, ids } of routed) {
      if (this.isFull || !ids.every((id) => states.has(id))) break;
      this.apply(event, ids, states);
      this.draft.last = event;
      this.draft.events++;
      from++;
    }
    return from;
  }

  /** Folds a row's parked events again, and says whether all went well. One that fails is parked anew, with the rest. */
  async unpark(id: string, parked: ReadonlyMap<string, LogEvent>, hasMore: boolean): Promise<boolean> {
    const before = (await this.fetch([id])).get(id) ?? ABSENT;
    let state: RowState = { ...before, parked: false };
    for (const [key, event] of parked) {
      this.draft.notes.set(key, null);
      state = this.stepper.step(state, event, id, this.draft.notes);
    }
    this.draft.change(id, before, { ...state, parked: state.parked || hasMore });
    return !state.parked;
  }

  /** Of some rows and an event for each, those in this partition whose event would now fold. It changes nothing. */
  async rowsThatTake(events: ReadonlyMap<string, LogEvent>): Promise<string[]> {
    const taking: string[] = [];
    for (let ids = [...events.keys()].filter((id) => this.isOurs(id)); ids.length > 0;) {
      const states = await this.fetch(ids, 1);
      for (const [id, state] of states) {
        try {
          this.stepper.fold.step(state, events.get(id) as LogEvent, id);
          taking.push(id);
        } catch (error) {
          if (!isLasting(error)) throw error;
        }
      }
      ids = ids.filter((id) => !states.has(id));
    }
    return taking;
  }

  /** After the store has refused the staged batch as too large. Gives its event, if it had only one. */
  shrinkBatches(): LogEvent | undefined {
    const { staged } = this;
    this.scale = Math.min(this.scale, staged?.fullness(this.runtime.tuning.batchEvents) ?? 1) / 2;
    return staged?.events === 1 ? staged.last : undefined;
  }

  stage(): Staged {
    const { draft } = this;
    [this.staged, this.draft] = [draft, new Draft(this.stepper.fold)];
    const moved = draft.last && { position: draft.last.position, id: draft.last.id, movedAt: Date.now() };
    const guard = guardOf(this.checkpoint, {
      ...moved,
      ...writtenBy(this.stepper.fold.projection.digest(), this.checkpoint),
    });
    return { guard, writes: draft.toWrites(this.tables), events: draft.events, causes: draft.causes };
  }

  committed(checkpoint: Checkpoint): void {
    for (const [id, { after }] of this.staged?.rows ?? []) this.cache.set(id, after);
    if (this.staged) this.stepper.settle(this.staged.notes, true);
    [this.checkpoint, this.staged] = [checkpoint, undefined];
    this.scale = Math.min(this.scale * SCALE_RECOVERY, 1);
  }

  /** Forgets all that is not committed, and the cache too if someone else has written. */
  restart(checkpoint: Checkpoint = this.checkpoint): void {
    if (checkpoint.version !== this.checkpoint.version) this.cache.clear();
    this.stepper.settle(this.draft.notes, false);
    [this.checkpoint, this.staged, this.draft] = [checkpoint, undefined, new Draft(this.stepper.fold)];
  }

  /** Stops short of an event whose rows cannot be told, and throws for it only when it comes first. */
  private route(events: readonly LogEvent[]): { event: LogEvent; ids: readonly string[] }[] {
    const isWhole = this.partition.generation.partitions === 1;
    const routed = [];
    for (const event of events) {
      try {
        const ids = this.stepper.fold.idsOf(event) ?? NO_IDS;
        routed.push({ event, ids: isWhole ? ids : ids.filter((id) => this.isOurs(id)) });
      } catch (error) {
        if (routed.length === 0) throw error;
        break;
      }
    }
    return routed;
  }

  private isOurs(id: string): boolean {
    return bucketOf(id, this.partition.generation.partitions) === this.partition.index;
  }

  private fetch(ids: readonly string[], needed?: number): Promise<Map<string, RowState>> {
    return this.cache.fetch(ids, (id) => (this.draft.rows.get(id) ?? this.staged?.rows.get(id))?.after, needed);
  }

  /** An event changes all of its rows or, by throwing, none. */
  private apply(event: LogEvent, ids: readonly string[], states: Map<string, RowState>): void {
    if (ids.length === 0) return;
    this.draft.causes.add(event.metadata);
    const notes: NoteChanges = ids.length === 1 ? this.draft.notes : new Map<never, never>();
    const noted = this.draft.notes.size;
    const results = ids.map((id) => this.stepper.step(states.get(id) ?? ABSENT, event, id, notes));
    if (notes !== this.draft.notes) for (const [key, note] of notes) this.draft.notes.set(key, note);
    this.draft.bytes += (this.draft.notes.size - noted) * event.bytes;
    ids.forEach((id, at) => {
      const [before, after] = [states.get(id) ?? ABSENT, results[at] as RowState];
      if (after === before) return;
      states.set(id, after);
      this.draft.change(id, before, after);
    });
  }
}
