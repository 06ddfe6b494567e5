import { allFinished } from '../async/all-finished.js';
import type { LogEvent } from '../log/event-log.js';
import { toRowItem, type RowState, type StoredRow } from '../projections/row-state.js';
import { chunks } from '../store/chunks.js';
import type { Item, Store } from '../store/store.js';
import type { TableReader } from '../store/table-reader.js';
import type { Folds } from '../tables/generation-fold.js';
import { sourceKeyStart } from '../tables/generation-tables.js';
import { Joiner } from '../tables/joiner.js';
import { loadSide, type SideChanges } from '../tables/row-batch.js';
import { RowCache } from '../tables/row-cache.js';
import { BulkFold, type BulkTarget, type Slot } from './bulk-fold.js';
import { DerivedLoader, RUN } from './derived-loader.js';

/** Of a rebuild's memory, for the joined projections' rows while its own rows are written. */
const SOURCES_SHARE = 0.5;

/** Fills one new generation from the log: first the rows that it joins, then its own with all that derives from them. */
export class BulkBuild {
  private readonly sources: readonly BulkFold[];
  private readonly own: BulkFold;
  private readonly joiner: Joiner | undefined;
  private readonly derived: DerivedLoader;
  private readonly samples: SideChanges = new Map();

  constructor(
    private readonly store: Store,
    private readonly folds: Folds,
    private readonly partitions: number,
    shared: Pick<BulkTarget, 'memory' | 'signal'>,
  ) {
    const { tables, sources, own } = folds;
    const target = { ...shared, store, side: tables.side.table };
    const cacheBytes = Math.ceil((shared.memory.budget * SOURCES_SHARE) / sources.length);
    const caches = sources.map(
      ({ join }) =>
        new RowCache(tables.sources.get(join.name) as TableReader<StoredRow>, cacheBytes, sourceKeyStart(0)),
    );
    this.sources = sources.map(({ join, fold }, at) => {
      const write = (run: readonly Slot[]): Promise<void> => this.writeSource(caches[at] as RowCache, run);
      return new BulkFold({ ...target, fold, spill: tables.spill(join.name), write });
    });
    this.own = new BulkFold({ ...target, fold: own, spill: tables.spill(), write: (run) => this.joinAndWrite(run) });
    const fetches = caches.map(
      (cache) => (ids: readonly string[], needed: number) => cache.fetch(ids, undefined, needed),
    );
    if (sources.length > 0) this.joiner = new Joiner(folds, fetches);
    this.derived = new DerivedLoader(store, tables.derived);
  }

  add(events: readonly LogEvent[]): Promise<void> {
    return allFinished([...this.sources, this.own].map((fold) => fold.add(events)));
  }

  async finish(): Promise<void> {
    await allFinished(this.sources.map((fold) => fold.finish()));
    await this.own.finish();
    await this.derived.finish();
    await loadSide(this.store, this.folds.tables.side.table, this.samples);
  }

  async release(): Promise<void> {
    await Promise.all([...this.sources, this.own].map((fold) => fold.release()));
  }

  private async writeSource(cache: RowCache, run: readonly Slot[]): Promise<void> {
    for (const slot of run) cache.set(slot.id, slot);
    for (let partition = 0; partition < this.partitions; partition++) {
      await this.store.load(cache.table, itemsOf(run, sourceKeyStart(partition)));
    }
  }

  private async joinAndWrite(run: readonly Slot[]): Promise<void> {
    if (!this.joiner) return this.write(run);
    const joined = await this.joiner.join(run.map((slot) => ({ id: slot.id, state: slot })));
    const toSlot = (id: string, { row, position, parked, bytes }: RowState): Slot => ({
      id,
      row,
      position,
      parked,
      bytes,
    });
    // Only now is the weight known of what derives from the joins.
    for (const { outputs } of chunks(joined, RUN, ({ id, state, weight }) => [toSlot(id, state), weight.items])) {
      await this.write(outputs);
    }
  }

  private write(run: readonly Slot[]): Promise<void> {
    const { tables, sampler, projection } = this.folds;
    if (projection.computed.length > 0) for (const slot of run) sampler.sampleComputed(slot, this.samples);
    return allFinished([this.store.load(tables.rows.table, itemsOf(run)), this.derived.add(run)]);
  }
}

function* itemsOf(run: readonly Slot[], keyStart?: string): Generator<Item> {
  for (const slot of run.toSorted((one, other) => (one.id < other.id ? -1 : 1)))
    yield toRowItem(slot.id, slot, keyStart);
}
