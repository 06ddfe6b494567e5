import type { LogEvent } from '../log/event-log.js';
import { ABSENT, type RowState } from '../projections/row-state.js';
import type { GenerationFold } from './generation-fold.js';
import { RowBatch, type SideChanges } from './row-batch.js';
import type { RowCache } from './row-cache.js';

const NO_IDS: readonly string[] = [];

/** Some events' rows, ready to be folded. */
export interface Prepared {
  readonly rows: FoldedRows;
  /** For each event, up to one whose `id` function fails. */
  readonly ids: readonly (readonly string[])[];
  /** Where the rows are too large to hold at once, later events' rows are left out. */
  readonly states: Map<string, RowState>;
}

/** One table of rows as a partition folds it: an open batch over a staged one, over what is committed. */
export class FoldedRows {
  open: RowBatch;
  private staged: RowBatch | undefined;

  constructor(
    readonly fold: GenerationFold,
    /** Whether a row belongs to the partition. */
    readonly owns: (id: string) => boolean,
    readonly cache: RowCache,
  ) {
    this.open = new RowBatch(fold.derived);
  }

  /** Throws if the first event's `id` function fails. */
  async prepare(events: readonly LogEvent[]): Promise<Prepared> {
    const ids: (readonly string[])[] = [];
    for (const event of events) {
      try {
        const all = this.fold.idsOf(event) ?? NO_IDS;
        ids.push(all.every(this.owns) ? all : all.filter(this.owns));
      } catch (error) {
        if (ids.length === 0) throw error;
        break;
      }
    }
    return { rows: this, ids, states: await this.fetch(ids.flat(), ids[0]?.length) };
  }

  /** Where the rows are too large to hold at once, ids after the first `needed` may be left out. */
  readonly fetch = (ids: readonly string[], needed?: number): Promise<Map<string, RowState>> =>
    this.cache.fetch(ids, (id) => (this.open.rows.get(id) ?? this.staged?.rows.get(id))?.after, needed);

  /** Folds an event over all of its rows, and keeps nothing until the function that it gives is called. */
  apply(event: LogEvent, ids: readonly string[], states: Map<string, RowState>): () => void {
    const { open } = this;
    const side: SideChanges = ids.length === 1 ? open.side : new Map<never, never>();
    const sideBefore = open.side.size;
    const results = ids.map((id) => this.fold.apply(states.get(id) ?? ABSENT, event, id, side));
    return () => {
      if (side !== open.side) for (const [key, value] of side) open.side.set(key, value);
      open.weight.bytes += (open.side.size - sideBefore) * event.bytes;
      ids.forEach((id, at) => {
        const [before, after] = [states.get(id) ?? ABSENT, results[at] as RowState];
        if (after === before) return;
        states.set(id, after);
        open.change(id, before, after);
      });
    };
  }

  stage(): RowBatch {
    [this.staged, this.open] = [this.open, new RowBatch(this.fold.derived)];
    return this.staged;
  }

  /** Rows reach the cache only now. Gives the batch that was staged. */
  committed(): RowBatch | undefined {
    const { staged } = this;
    for (const [id, { after }] of staged?.rows ?? []) this.cache.set(id, after);
    this.staged = undefined;
    return staged;
  }

  reset(isStale: boolean): void {
    if (isStale) this.cache.clear();
    [this.staged, this.open] = [undefined, new RowBatch(this.fold.derived)];
  }
}
