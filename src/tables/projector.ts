import type { Consumer, OnTaken } from '../consumers/consumer.js';
import { unlessLasting } from '../consumers/failure.js';
import type { LogEvent } from '../log/event-log.js';
import { ABSENT, type RowState } from '../projections/row-state.js';
import type { Store } from '../store/store.js';
import type { GenerationFold, SideChanges } from './generation-fold.js';
import { RowBatch } from './row-batch.js';
import { RowCache } from './row-cache.js';

const NO_IDS: readonly string[] = [];

/** A projection as a consumer. It folds events over one partition's rows, which reach its cache once committed. */
export class Projector implements Consumer {
  readonly code: string;
  private readonly cache: RowCache;
  private open: RowBatch;
  private staged: RowBatch | undefined;

  constructor(
    readonly fold: GenerationFold,
    /** Whether a row belongs to the partition. */
    readonly owns: (id: string) => boolean,
    cacheBytes: number,
    private readonly commitLimits: Store['commitLimits'],
  ) {
    this.code = fold.projection.digest();
    this.cache = new RowCache(fold.tables.rows, cacheBytes);
    this.open = new RowBatch(fold.derived);
  }

  get fullness(): number {
    const { items, bytes } = this.open.weight;
    return Math.max(items / this.commitLimits.items, bytes / this.commitLimits.bytes);
  }

  get hasWrites(): boolean {
    return this.open.rows.size + this.open.side.size > 0;
  }

  async take(events: readonly LogEvent[], from: number, onTaken: OnTaken): Promise<void> {
    const routed = this.route(events.slice(from, from + this.cache.eventsPerFetch));
    const wanted = routed.flatMap(({ ids }) => ids);
    const states = await this.fetch(wanted, routed[0]?.ids.length);
    for (const { event, ids } of routed) {
      if (!ids.every((id) => states.has(id))) return;
      if (ids.length > 0) this.apply(event, ids, states);
      if (!onTaken(event, ids.length > 0)) return;
    }
  }

  stage(): ReturnType<Consumer['stage']> {
    [this.staged, this.open] = [this.open, new RowBatch(this.fold.derived)];
    return { writes: this.staged.toWrites(this.fold.tables), topics: this.staged.topics() };
  }

  committed(): void {
    for (const [id, { after }] of this.staged?.rows ?? []) this.cache.set(id, after);
    if (this.staged) this.fold.committed(this.staged.side);
    this.staged = undefined;
  }

  reset(isStale: boolean): void {
    if (isStale) this.cache.clear();
    this.fold.forgetUncommitted();
    [this.staged, this.open] = [undefined, new RowBatch(this.fold.derived)];
  }

  /** Folds a row's parked events again, and says whether all went well. One that fails is parked anew, with the rest. */
  async unpark(id: string, parked: ReadonlyMap<string, LogEvent>, hasMore: boolean): Promise<boolean> {
    const before = (await this.fetch([id])).get(id) ?? ABSENT;
    let state: RowState = { ...before, parked: false };
    for (const [key, event] of parked) {
      this.open.side.set(key, null);
      state = this.fold.apply(state, event, id, this.open.side);
    }
    this.open.change(id, before, { ...state, parked: state.parked || hasMore });
    return !state.parked;
  }

  /** Of some rows and an event for each, those in this partition whose event would now fold. It changes nothing. */
  async rowsThatTake(events: ReadonlyMap<string, LogEvent>): Promise<string[]> {
    const taking: string[] = [];
    for (let ids = [...events.keys()].filter(this.owns); ids.length > 0;) {
      const states = await this.fetch(ids, 1);
      for (const [id, state] of states) {
        if (unlessLasting(() => this.fold.step(state, events.get(id) as LogEvent, id))) taking.push(id);
      }
      ids = ids.filter((id) => !states.has(id));
    }
    return taking;
  }

  /** Each event with its rows. It stops before an event whose `id` function fails, and throws if that one is first. */
  private route(events: readonly LogEvent[]): { event: LogEvent; ids: readonly string[] }[] {
    const routed = [];
    for (const event of events) {
      try {
        const ids = this.fold.idsOf(event) ?? NO_IDS;
        routed.push({ event, ids: ids.every(this.owns) ? ids : ids.filter(this.owns) });
      } catch (error) {
        if (routed.length === 0) throw error;
        break;
      }
    }
    return routed;
  }

  private fetch(ids: readonly string[], needed?: number): Promise<Map<string, RowState>> {
    return this.cache.fetch(ids, (id) => (this.open.rows.get(id) ?? this.staged?.rows.get(id))?.after, needed);
  }

  /** An event changes all of its rows or, by throwing, none. */
  private apply(event: LogEvent, ids: readonly string[], states: Map<string, RowState>): void {
    const { open } = this;
    const side: SideChanges = ids.length === 1 ? open.side : new Map<never, never>();
    const sideBefore = open.side.size;
    const results = ids.map((id) => this.fold.apply(states.get(id) ?? ABSENT, event, id, side));
    if (side !== open.side) for (const [key, value] of side) open.side.set(key, value);
    open.weight.bytes += (open.side.size - sideBefore) * event.bytes;
    ids.forEach((id, at) => {
      const [before, after] = [states.get(id) ?? ABSENT, results[at] as RowState];
      if (after === before) return;
      states.set(id, after);
      open.change(id, before, after);
    });
  }
}
