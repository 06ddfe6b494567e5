import type { Checkpoint } from '../consumers/checkpoints.js';
import { Progress } from '../consumers/progress.js';
import { bucketOf } from '../keys/bucket.js';
import type { EventLog } from '../log/event-log.js';
import type { Projection } from '../projections/define-projection.js';
import type { StoredRow } from '../projections/row-state.js';
import type { Store, Table } from '../store/store.js';
import type { TableReader } from '../store/table-reader.js';
import type { Catalog } from './catalog.js';
import { Discards } from './discards.js';
import { FoldedRows } from './folded-rows.js';
import { numbered, openAnnexesOf, type Generation } from './generation.js';
import { checkCanKeep } from './generation-choice.js';
import { GenerationFold, type Folds } from './generation-fold.js';
import { sourceKeyStart } from './generation-tables.js';
import { Projector } from './projector.js';
import { RowCache } from './row-cache.js';
import { labelledFields, Sampler, samplesIn } from './samples.js';

export interface Tuning {
  /** The most events in one transaction. */
  readonly batchEvents: number;
  /** Memory for the workers' cached rows, in all. */
  readonly cacheBytes: number;
  /** Memory for a rebuild's rows. What does not fit goes through the store. */
  readonly rebuildBytes: number;
}

/** Makes the projectors of workers, inline writers, rebuilds and retries alike. */
export class Projectors {
  constructor(
    private readonly store: Store,
    private readonly log: EventLog,
    private readonly catalog: Catalog,
    private readonly projections: readonly Projection[],
    private readonly tuning: Tuning,
  ) {}

  async foldsOf(projection: Projection, generation: Generation, partition: number): Promise<Folds> {
    const { store } = this;
    const tables = this.catalog.tablesOf(generation);
    const [samples, discards, ...others] = await Promise.all([
      samplesIn(tables, partition),
      Discards.load(store, projection.name),
      ...projection.joins.map(({ from }) => Discards.load(store, from.name)),
    ]);
    const sampler = new Sampler(partition, samples, labelledFields(tables, projection.computed));
    const sources = projection.joins.map((join, at) => {
      return { join, fold: GenerationFold.ofSource(join, others[at] as Discards, sampler) };
    });
    return {
      projection,
      tables,
      sampler,
      sources,
      own: GenerationFold.ofOwnRows(projection, tables, discards, sampler),
    };
  }

  async open(projection: Projection, seen: Generation, checkpoint: Checkpoint): Promise<Progress<Projector>> {
    const [{ catalog }, { partition }] = [this, checkpoint];
    // Read after the checkpoint, so that it has every table and annex that a commit under this one must write to.
    const entry = await catalog.read(projection.name);
    const generation = numbered(entry, seen.number) ?? seen;
    checkCanKeep(projection, generation);
    await this.log.amendments.reach(generation.amended);
    const folds = await this.foldsOf(projection, generation, partition);

    const caches = this.projections.reduce((sum, { partitions, joins }) => sum + partitions * (1 + joins.length), 0);
    const cacheBytes = Math.ceil(this.tuning.cacheBytes / caches);
    const owns = (id: string): boolean => bucketOf(id, generation.partitions) === partition;
    const rows = new FoldedRows(folds.own, owns, new RowCache(folds.tables.rows, cacheBytes));
    const sources = folds.sources.map(({ join, fold }) => {
      const stored = folds.tables.sources.get(join.name) as TableReader<StoredRow>;
      return new FoldedRows(fold, () => true, new RowCache(stored, cacheBytes, sourceKeyStart(partition)));
    });
    const journals = (): Table[] =>
      openAnnexesOf(catalog.lastSeen(projection.name)?.entry ?? entry, generation).map(
        (annex) => catalog.tablesOf(annex).journal.table,
      );
    const projector = new Projector(folds, partition, rows, sources, journals, this.store.commitLimits);
    return new Progress(projector, checkpoint, this.tuning.batchEvents);
  }
}
