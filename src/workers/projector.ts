import { LRUCache } from 'lru-cache';
import { guardOf, type Checkpoint, type CheckpointGuard, type Partition } from '../generations/checkpoints.js';
import type { GenerationTables } from '../generations/generation-tables.js';
import type { NoteChanges } from '../generations/notes.js';
import { bucketOf } from '../keys/bucket.js';
import { encodeText } from '../keys/key-codec.js';
import type { LogEvent } from '../log/event-log.js';
import type { Projection } from '../projections/define-projection.js';
import { ABSENT, memoryOf, toRowState, type RowState } from '../projections/row-state.js';
import type { Writes } from '../store/store.js';
import type { Causes } from '../tracing.js';
import { Draft } from './draft.js';
import type { Runtime } from './runtime.js';
import { Stepper } from './stepper.js';

const BATCH = { documents: 100_000, bytes: 32 * 1024 * 1024 };
/** Rows are fetched for this many events at a time, which bounds the memory that large rows take. */
const FETCH = { least: 64, most: 8_192 };
const NO_IDS: readonly string[] = [];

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
  /** The share of the usual batch size to use. It halves whenever the store finds a batch too large. */
  scale = 1;
  private readonly tables: GenerationTables;
  private readonly cache: LRUCache<string, RowState>;
  private draft = new Draft();
  private staged: Draft | undefined;
  private fetchEvents = FETCH.least;

  private constructor(
    private readonly runtime: Runtime,
    readonly partition: Partition,
    private readonly stepper: Stepper,
    public checkpoint: Checkpoint,
  ) {
    this.tables = runtime.catalog.tablesOf(partition.generation);
    this.cache = new LRUCache({ maxSize: runtime.tuning.cacheBytes, sizeCalculation: memoryOf });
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

  get hasDraft(): boolean {
    return this.draft.events > 0;
  }

  get isFull(): boolean {
    const { events, documents, bytes } = this.draft;
    const load = Math.max(events / this.runtime.tuning.batchEvents, documents / BATCH.documents, bytes / BATCH.bytes);
    return load >= this.scale;
  }

  /**
   * Folds some of the events from `from` on, and gives the index of the first that is left.
   * If one fails, it throws, and the draft ends just before that event.
   */
  async fold(events: readonly LogEvent[], from: number): Promise<number> {
    const reached = (this.draft.last ?? this.staged?.last ?? this.checkpoint).position;
    while (from < events.length && (events[from] as LogEvent).position <= reached) from++;
    const routed = this.route(events.slice(from, from + this.fetchEvents));
    const states = await this.fetch(routed.flatMap(({ ids }) => ids));
    for (const { event, ids } of routed) {
      if (this.isFull) break;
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
    this.change(id, before, { ...state, parked: state.parked || hasMore });
    return !state.parked;
  }

  stage(changes?: Partial<Checkpoint>): Staged {
    const { draft } = this;
    [this.staged, this.draft] = [draft, new Draft()];
    const moved = draft.last && { position: draft.last.position, id: draft.last.id, movedAt: Date.now() };
    const guard = guardOf(this.checkpoint, { ...moved, ...changes });
    return { guard, writes: draft.toWrites(this.tables), events: draft.events, causes: draft.causes };
  }

  committed(checkpoint: Checkpoint): void {
    for (const [id, { after }] of this.staged?.rows ?? []) this.cache.set(id, after);
    if (this.staged) this.stepper.settle(this.staged.notes, true);
    [this.checkpoint, this.staged] = [checkpoint, undefined];
  }

  /** Forgets all that is not committed, and the cache too if someone else has written. */
  restart(checkpoint: Checkpoint = this.checkpoint): void {
    if (checkpoint.version !== this.checkpoint.version) this.cache.clear();
    this.stepper.settle(this.draft.notes, false);
    [this.checkpoint, this.staged, this.draft] = [checkpoint, undefined, new Draft()];
  }

  /** Stops short of an event whose rows cannot be told, and throws for it only when it comes first. */
  private route(events: readonly LogEvent[]): { event: LogEvent; ids: readonly string[] }[] {
    const { generation, index } = this.partition;
    const isOurs = (id: string): boolean => bucketOf(id, generation.partitions) === index;
    const routed = [];
    for (const event of events) {
      try {
        const ids = this.stepper.fold.idsOf(event) ?? NO_IDS;
        routed.push({ event, ids: generation.partitions === 1 ? ids : ids.filter(isOurs) });
      } catch (error) {
        if (routed.length === 0) throw error;
        break;
      }
    }
    return routed;
  }

  private async fetch(ids: readonly string[]): Promise<Map<string, RowState>> {
    const states = new Map<string, RowState>();
    const missing: string[] = [];
    for (const id of ids) {
      if (states.has(id)) continue;
      const known = (this.draft.rows.get(id) ?? this.staged?.rows.get(id))?.after ?? this.cache.get(id);
      states.set(id, known ?? ABSENT);
      if (!known) missing.push(id);
    }
    const stored = await this.tables.rows.getMany(missing.map(encodeText));
    let bytes = 1;
    missing.forEach((id, at) => {
      if (!stored[at]) return;
      const state = toRowState(stored[at]);
      states.set(id, state);
      this.cache.set(id, state);
      bytes += state.bytes;
    });
    const fitting = Math.floor((this.fetchEvents * BATCH.bytes) / 2 / bytes);
    this.fetchEvents = Math.max(FETCH.least, Math.min(fitting, this.fetchEvents * 4, FETCH.most));
    return states;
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
      this.change(id, before, after);
    });
  }

  private change(id: string, before: RowState, after: RowState): void {
    const { draft } = this;
    const change = draft.rows.get(id);
    if (change) this.weigh(change.after, -1);
    else if (before.row) draft.documents += this.stepper.fold.weigh(before.row, 0).entries;
    this.weigh(after, 1);
    if (change) change.after = after;
    else draft.rows.set(id, { before, after });
  }

  private weigh({ row, bytes }: RowState, sign: 1 | -1): void {
    const weight = row && this.stepper.fold.weigh(row, bytes);
    this.draft.documents += sign * (1 + (weight?.entries ?? 0));
    this.draft.bytes += sign * (bytes + (weight?.copiedBytes ?? 0));
  }
}
