import type { Checkpoint } from '../consumers/checkpoints.js';
import { Progress } from '../consumers/progress.js';
import { bucketOf } from '../keys/bucket.js';
import type { Projection } from '../projections/define-projection.js';
import type { Store } from '../store/store.js';
import type { Catalog } from './catalog.js';
import { Discards } from './discards.js';
import type { Generation } from './generation.js';
import { GenerationFold } from './generation-fold.js';
import { Projector } from './projector.js';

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
    private readonly catalog: Catalog,
    private readonly projections: readonly Projection[],
    private readonly tuning: Tuning,
  ) {}

  async foldOf(projection: Projection, generation: Generation, partition: number): Promise<GenerationFold> {
    const tables = this.catalog.tablesOf(generation);
    const stored = await Promise.all([Discards.load(this.store, projection.name), tables.samples(partition)]);
    return new GenerationFold(projection, tables, partition, ...stored);
  }

  async open(projection: Projection, generation: Generation, checkpoint: Checkpoint): Promise<Progress<Projector>> {
    const fold = await this.foldOf(projection, generation, checkpoint.partition);
    const owns = (id: string): boolean => bucketOf(id, generation.partitions) === checkpoint.partition;
    const partitionsInAll = this.projections.reduce((sum, { partitions }) => sum + partitions, 0);
    const cacheBytes = Math.ceil(this.tuning.cacheBytes / partitionsInAll);
    const projector = new Projector(fold, owns, cacheBytes, this.store.commitLimits);
    return new Progress(projector, checkpoint, this.tuning.batchEvents);
  }
}
