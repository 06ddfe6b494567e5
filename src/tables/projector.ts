import { allFinished } from '../async/all-finished.js';
import type { Checkpoint } from '../consumers/checkpoints.js';
import type { Consumer, OnTaken } from '../consumers/consumer.js';
import { unlessLasting } from '../consumers/failure.js';
import type { LogEvent } from '../log/event-log.js';
import { ABSENT, type RowState } from '../projections/row-state.js';
import type { Store, Table } from '../store/store.js';
import type { FoldedRows } from './folded-rows.js';
import type { Folds } from './generation-fold.js';
import { JoinFollower } from './join-follower.js';
import { isEmpty, sideWrites, type SideChanges } from './row-batch.js';

/** A row that was folded anew, with the events that this has parked. */
export interface Refolded {
  readonly id: string;
  state: RowState;
  readonly parked: SideChanges;
}

/** A projection as a consumer. It folds one partition's rows, and those of each projection that it joins. */
export class Projector implements Consumer {
  readonly code: string;
  private readonly all: readonly FoldedRows[];
  private readonly follower: JoinFollower | undefined;

  constructor(
    readonly folds: Folds,
    partition: number,
    private readonly rows: FoldedRows,
    private readonly sources: readonly FoldedRows[],
    /** Of the annexes that are being filled just now. */
    private readonly journals: () => readonly Table[],
    private readonly commitLimits: Store['commitLimits'],
  ) {
    this.code = folds.projection.digest();
    this.all = [...sources, rows];
    if (sources.length > 0) this.follower = new JoinFollower(folds, partition, rows, sources, commitLimits);
  }

  get fullness(): number {
    let [items, bytes] = [0, 0];
    for (const { open } of this.all) {
      items += open.weight.items;
      bytes += open.weight.bytes;
    }
    return Math.max(items / this.commitLimits.items, bytes / this.commitLimits.bytes);
  }

  get hasWrites(): boolean {
    return this.all.some(({ open }) => open.rows.size + open.side.size > 0);
  }

  async take(events: readonly LogEvent[], from: number, onTaken: OnTaken): Promise<void> {
    const some = events.slice(from, from + Math.min(...this.all.map(({ cache }) => cache.eventsPerFetch)));
    const preparing = this.all.map((rows) => rows.prepare(some));
    await allFinished(preparing);
    const prepared = await Promise.all(preparing);
    for (const [at, event] of some.entries()) {
      for (const { ids, states } of prepared) if (!ids[at]?.every((id) => states.has(id))) return;
      // An event changes all of its rows or, by throwing, none.
      const keeps = [];
      for (const { rows, ids, states } of prepared) if (ids[at]?.length) keeps.push(rows.apply(event, ids[at], states));
      for (const keep of keeps) keep();
      if (!onTaken(event, keeps.length > 0)) return;
    }
  }

  async stage({ version, unfinishedAfter }: Checkpoint, room: number): ReturnType<Consumer['stage']> {
    const { tables, sampler, projection } = this.folds;
    const [batch, sources] = [this.rows.stage(), this.sources.map((source) => source.stage())];
    const isUnfinished = (await this.follower?.follow(batch, sources, !!unfinishedAfter, room)) ?? false;
    if (projection.computed.length > 0)
      for (const [id, { after }] of batch.rows) sampler.sampleComputed({ ...after, id }, batch.side);
    const batches = [...sources, batch];
    const writes = [
      ...this.all.flatMap(({ cache }, at) => batches[at]?.rowWrites(cache.table, cache.keyStart) ?? []),
      ...(await batch.derivedWrites(tables.derived)),
      ...this.journals().map((journal) => batch.journalWrites(journal, version)),
      sideWrites(
        tables.side.table,
        batches.flatMap(({ side }) => [...side]),
      ),
    ];
    return { writes: writes.filter((each) => !isEmpty(each)), topics: batch.topics(tables.derived), isUnfinished };
  }

  committed(): void {
    for (const rows of this.all) {
      const batch = rows.committed();
      if (batch) this.folds.sampler.committed(batch.side);
    }
  }

  reset(isStale: boolean): void {
    for (const rows of this.all) rows.reset(isStale);
    this.folds.sampler.forgetUncommitted();
  }

  /** Folds a row's parked events again, and says whether all went well. One that fails is parked anew, with the rest. */
  async unpark(id: string, parked: ReadonlyMap<string, LogEvent>, hasMore: boolean): Promise<boolean> {
    const before = (await this.rows.fetch([id])).get(id) ?? ABSENT;
    const { open, fold } = this.rows;
    let state: RowState = { ...before, parked: false };
    for (const [key, event] of parked) {
      open.side.set(key, null);
      state = fold.apply(state, event, id, open.side);
    }
    open.change(id, before, { ...state, parked: state.parked || hasMore });
    return !state.parked;
  }

  /** Puts other states in the place of some rows: its own or, by the join's number, those that it joins. */
  async replace(join: number | undefined, rows: readonly Refolded[]): Promise<void> {
    const { fetch, open } = (join === undefined ? this.rows : this.sources[join]) as FoldedRows;
    const states = await fetch(rows.map(({ id }) => id));
    for (const { id, state, parked } of rows) {
      const before = states.get(id) ?? ABSENT;
      for (const key of before.parked ? await this.folds.tables.parking.keysOf(id) : []) open.side.set(key, null);
      for (const [key, value] of parked) open.side.set(key, value);
      if (before !== state) open.change(id, before, state);
    }
  }

  /** Of some rows and an event for each, those in this partition whose event would now fold. It changes nothing. */
  async rowsThatTake(events: ReadonlyMap<string, LogEvent>): Promise<string[]> {
    const { owns, fetch, fold } = this.rows;
    const taking: string[] = [];
    for (let ids = [...events.keys()].filter(owns); ids.length > 0;) {
      const states = await fetch(ids, 1);
      for (const [id, state] of states) {
        if (unlessLasting(() => fold.step(state, events.get(id) as LogEvent, id))) taking.push(id);
      }
      ids = ids.filter((id) => !states.has(id));
    }
    return taking;
  }
}
