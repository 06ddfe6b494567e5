import pMap from 'p-map';
import { allFinished } from '../async/all-finished.js';
import type { LogEvent } from '../log/event-log.js';
import { weightOf } from '../projections/derived-table.js';
import { ABSENT, isStored, memoryOf, type RowState } from '../projections/row-state.js';
import { chunks } from '../store/chunks.js';
import type { Store, Table } from '../store/store.js';
import type { GenerationFold } from '../tables/generation-fold.js';
import { loadSide, type SideChanges } from '../tables/row-batch.js';
import { RUN } from './derived-loader.js';
import { Spill, type Spilled } from './spill.js';

/** Rows that keep growing may pass the budget by this much before some are spilled. */
const HEADROOM = 1.25;

/** A row's state. It is changed in place, which spares each event a second lookup and an object. */
export type Slot = { readonly id: string } & { -readonly [Field in keyof RowState]: RowState[Field] };

export interface BulkTarget {
  readonly store: Store;
  readonly fold: GenerationFold;
  readonly side: Table;
  readonly spill: Table;
  /** Stores some rows, as they finally are. */
  readonly write: (run: readonly Slot[]) => Promise<void>;
  /** The memory that all the folds of one pass share. */
  readonly memory: { readonly budget: number; used: number };
  readonly signal: AbortSignal;
}

/**
 * Folds in memory and writes each row once, as it finally is. Once memory is full, the events of further rows are
 * spilled by bucket, and each bucket is folded afterwards in the same way. So time stays linear in the log.
 */
export class BulkFold {
  private readonly rows = new Map<string, Slot>();
  private readonly side: SideChanges = new Map();
  private spill: Spill | undefined;
  private bytes = 0;

  constructor(
    private readonly target: BulkTarget,
    private readonly path: readonly number[] = [],
  ) {}

  async add(events: readonly LogEvent[]): Promise<void> {
    const { fold } = this.target;
    for (const event of events) {
      const ids = fold.idsOf(event);
      if (ids) for (const id of ids) this.apply(id, event);
    }
    await this.makeRoom();
  }

  async finish(): Promise<void> {
    const { store, fold, signal, spill, write } = this.target;
    await this.spill?.writeAll();
    const runs = chunks(this.rows.values(), RUN, (slot) => [slot, weightOf(fold.derived, slot.row, 0).items]);
    // One run is stored while the next is made. Stopping by a throw would leave a write on its way.
    await pMap(runs, ({ outputs }) => (signal.aborted ? undefined : write(outputs)), { concurrency: 2 });
    signal.throwIfAborted();
    await this.release();
    if (!this.spill) return;
    const { buckets } = this.spill;
    if (this.path.length > 0) return this.foldEach(this.spill, buckets);
    // One bucket is folded while the rows of another are stored.
    await allFinished([this.foldEach(this.spill, buckets), this.foldEach(this.spill, buckets)]);
    await store.dropTable(spill.name);
  }

  async release(): Promise<void> {
    this.rows.clear();
    this.account(-this.bytes);
    await this.spill?.idle();
  }

  /** Takes buckets from a list that it may share, and leaves none after a failure. */
  private async foldEach(spill: Spill, buckets: number[]): Promise<void> {
    try {
      for (let bucket; (bucket = buckets.shift()) !== undefined;) {
        const inner = new BulkFold(this.target, [...this.path, bucket]);
        await inner.resume(spill.read(bucket)).finally(() => inner.release());
      }
    } finally {
      buckets.length = 0;
    }
  }

  private async resume(spilled: AsyncIterable<Spilled>): Promise<void> {
    for await (const { rows, events } of spilled) {
      this.target.signal.throwIfAborted();
      for (const [id, state] of rows) this.receive(id, state);
      for (const [id, event] of events) this.apply(id, event);
      await this.makeRoom();
    }
    await this.finish();
  }

  private apply(id: string, event: LogEvent): void {
    const before = this.rows.get(id);
    if (!before && this.spill) return this.spill.addEvent(id, event);
    const after = this.target.fold.apply(before ?? ABSENT, event, id, this.side);
    if (after !== before) this.keep(id, before, after);
  }

  private receive(id: string, state: RowState): void {
    if (this.spill) this.spill.addRow(id, state);
    else this.keep(id, undefined, state);
  }

  private keep(id: string, slot: Slot | undefined, state: RowState): void {
    const { row, position, parked, bytes } = state;
    this.account((isStored(state) ? memoryOf(state, id) : 0) - (slot ? memoryOf(slot, id) : 0));
    if (!isStored(state)) this.rows.delete(id);
    else if (!slot) this.rows.set(id, { id, row, position, parked, bytes });
    else {
      slot.row = row;
      slot.position = position;
      slot.parked = parked;
      slot.bytes = bytes;
    }
  }

  private account(bytes: number): void {
    this.bytes += bytes;
    this.target.memory.used += bytes;
  }

  private async makeRoom(): Promise<void> {
    const { store, memory, side, spill } = this.target;
    if (this.side.size > 0) {
      await loadSide(store, side, this.side);
      this.side.clear();
    }
    // Another projection's fold may hold all the memory. Without a share of its own, this one would spill for ever.
    const share = memory.budget / 16;
    if (memory.used > memory.budget && this.bytes > share && !this.spill) {
      await store.createTables([spill]);
      this.spill = new Spill(store, spill, this.path);
    }
    if (this.spill && memory.used > memory.budget * HEADROOM) {
      for (const [id, state] of this.rows) {
        if (memory.used <= memory.budget || this.bytes <= share || this.rows.size === 1) break;
        this.spill.addRow(id, state);
        this.keep(id, state, ABSENT);
      }
    }
    await this.spill?.writeFullChunks();
  }
}
