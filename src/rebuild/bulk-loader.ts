import type { Checkpoints } from '../consumers/checkpoints.js';
import type { Bookmark, EventLog } from '../log/event-log.js';
import { START } from '../log/position.js';
import { replay } from '../log/replay.js';
import type { Store } from '../store/store.js';
import { partitionsOf } from '../tables/generation.js';
import type { Projectors, Tuning } from '../tables/projectors.js';
import type { Build } from './builds.js';
import { BulkFold } from './bulk-fold.js';

/** Fills new generations from one reading of the log. */
export class BulkLoader {
  constructor(
    private readonly store: Store,
    private readonly log: EventLog,
    private readonly checkpoints: Checkpoints,
    private readonly projectors: Projectors,
    private readonly tuning: Tuning,
  ) {}

  /** A build that fails has its signal aborted, and the others go on. */
  async load(builds: readonly Build[], through: Bookmark): Promise<void> {
    const { store, log } = this;
    const memory = { budget: this.tuning.rebuildBytes, used: 0 };
    const folds = new Map<Build, BulkFold>();
    const forEach = async (step: (build: Build, fold: BulkFold) => Promise<void>): Promise<void> => {
      const steps = [...folds].map(async ([build, fold]) => {
        if (!build.signal.aborted) await step(build, fold).catch(build.fail);
        if (build.signal.aborted && folds.delete(build)) await fold.release();
      });
      await Promise.all(steps);
    };

    for (const build of builds) {
      const fold = await this.projectors.foldOf(build.projection, build.generation, 0);
      await store.createTables(fold.tables.all);
      folds.set(build, new BulkFold({ store, fold, memory, signal: build.signal }));
      build.advance({ totalEvents: log.distance(START, through.position) ?? null });
    }

    try {
      let count = 0;
      for await (const events of replay(log, START, through.position)) {
        count += events.length;
        await forEach(async (build, fold) => {
          await fold.add(events);
          build.advance({ events: count });
        });
        if (folds.size === 0) return;
      }

      await forEach(async ({ advance, generation, projection }, fold) => {
        advance({ phase: 'writing' });
        await fold.finish();
        await this.checkpoints.create(partitionsOf(generation), through, projection.digest());
      });
    } finally {
      // A write that was still on its way could bring a dropped table back.
      await Promise.all([...folds.values()].map((fold) => fold.release()));
    }
  }
}
