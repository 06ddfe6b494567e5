import type { GenerationTables } from '../generations/generation-tables.js';
import type { NoteChanges } from '../generations/notes.js';
import type { LogEvent } from '../log/event-log.js';
import { ABSENT, isStored, memoryOf, type RowState } from '../projections/row-state.js';
import type { Store } from '../store/store.js';
import type { Stepper } from '../workers/stepper.js';
import { Spill, type Spilled } from './spill.js';
import { writeRows, type FinalRow } from './write-rows.js';

/** Rows that keep growing may pass the budget by this much before some are put out. */
const HEADROOM = 1.25;

/** Changed in place, which spares each event a second lookup and the garbage collector an object. */
type Slot = { -readonly [Field in keyof FinalRow]: FinalRow[Field] };

export interface BulkTarget {
  readonly store: Store;
  readonly tables: GenerationTables;
  readonly stepper: Stepper;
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
  private readonly notes: NoteChanges = new Map();
  private spill: Spill | undefined;
  private bytes = 0;

  constructor(
    private readonly target: BulkTarget,
    private readonly path: readonly number[] = [],
  ) {}

  async add(events: readonly LogEvent[]): Promise<void> {
    const { fold } = this.target.stepper;
    for (const event of events) {
      const ids = fold.idsOf(event);
      if (ids) for (const id of ids) this.apply(id, event);
    }
    await this.makeRoom();
  }

  async finish(): Promise<void> {
    const { store, tables, signal } = this.target;
    await this.spill?.writeAll();
    await writeRows(store, tables, this.rows.values(), signal);
    signal.throwIfAborted();
    await this.release();
    if (!this.spill) return;
    for (const bucket of this.spill.buckets) {
      const fold = new BulkFold(this.target, [...this.path, bucket]);
      await fold.resume(this.spill.read(bucket)).finally(() => fold.release());
    }
    if (this.path.length === 0) await store.dropTable(tables.spill.name);
  }

  async release(): Promise<void> {
    this.rows.clear();
    this.account(-this.bytes);
    await this.spill?.idle();
  }

  private async resume(pages: AsyncIterable<Spilled>): Promise<void> {
    for await (const { rows, events } of pages) {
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
    const after = this.target.stepper.step(before ?? ABSENT, event, id, this.notes);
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
    const { store, tables, memory } = this.target;
    if (this.notes.size > 0) {
      const notes = [...this.notes].flatMap(([key, value]) => (value ? [{ key, value }] : []));
      this.notes.clear();
      await store.load(tables.notes.table, notes);
    }
    // Another fold may hold the whole budget. A small share of our own keeps the buckets from splitting without end.
    const share = memory.budget / 16;
    if (memory.used > memory.budget && this.bytes > share && !this.spill) {
      await store.createTables([tables.spill]);
      this.spill = new Spill(store, tables.spill, this.path);
    }
    if (this.spill && memory.used > memory.budget * HEADROOM) {
      for (const [id, state] of this.rows) {
        if (memory.used <= memory.budget || this.bytes <= share || this.rows.size === 1) break;
        this.spill.addRow(id, state);
        this.keep(id, state, ABSENT);
      }
    }
    await this.spill?.writeFullPages();
  }
}
