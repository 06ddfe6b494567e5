import type { Checkpoints } from '../consumers/checkpoints.js';
import { withJoined } from '../events/readers-of.js';
import type { Bookmark, EventLog } from '../log/event-log.js';
import { START } from '../log/position.js';
import { replay, replayFor } from '../log/replay.js';
import type { RowRules } from '../projections/row-rules.js';
import type { Store } from '../store/store.js';
import type { Catalog } from '../tables/catalog.js';
import { partitionsOf, withAmendment } from '../tables/generation.js';
import type { Projectors, Tuning } from '../tables/projectors.js';
import type { Build } from './builds.js';
import { BulkBuild } from './bulk-build.js';

/** Fills new generations from one reading of the log. */
export class BulkLoader {
  constructor(
    private readonly store: Store,
    private readonly log: EventLog,
    private readonly catalog: Catalog,
    private readonly checkpoints: Checkpoints,
    private readonly projectors: Projectors,
    private readonly tuning: Tuning,
  ) {}

  /** A build that fails has its signal aborted, and the others go on. With `readsAll`, it trusts no index of the log. */
  async load(builds: readonly Build[], through: Bookmark, { readsAll = false } = {}): Promise<void> {
    const { store, log } = this;
    const memory = { budget: this.tuning.rebuildBytes, used: 0 };
    const open = new Map<Build, BulkBuild>();
    const forEach = async (step: (build: Build, bulk: BulkBuild) => Promise<void>): Promise<void> => {
      const steps = [...open].map(async ([build, bulk]) => {
        if (!build.signal.aborted) await step(build, bulk).catch(build.fail);
        if (build.signal.aborted && open.delete(build)) await bulk.release();
      });
      await Promise.all(steps);
    };

    // After the builds are in the catalog, so that an erasure either finds them there or is found here.
    await log.amendments.catchUp();
    const [amended, total] = [log.amendments.revision, log.distance(START, through.position)];
    for (const build of builds) {
      const { projection, generation, signal } = build;
      if (amended >= 0)
        await this.catalog.update(projection.name, (entry) => withAmendment(entry, generation, amended));
      const folds = await this.projectors.foldsOf(projection, generation, 0);
      await store.createTables(folds.tables.all);
      open.set(build, new BulkBuild(store, folds, generation.partitions, { memory, signal }));
      build.advance({ totalEvents: total ?? null });
    }

    try {
      let count = 0;
      const readers = withJoined<RowRules>(builds.map(({ projection }) => projection));
      const batches = readsAll ? replay(log, START, through.position) : replayFor(log, readers, through.position);
      for await (const events of batches) {
        count = log.distance(START, events.at(-1)?.position ?? START) ?? count + events.length;
        await forEach(async (build, bulk) => {
          await bulk.add(events);
          build.advance({ events: count });
        });
        if (open.size === 0) return;
      }

      await forEach(async ({ advance, generation, projection }, bulk) => {
        advance({ phase: 'writing', events: total ?? count });
        await bulk.finish();
        await this.checkpoints.create(partitionsOf(generation), through, projection.digest());
      });
    } finally {
      // A write that was still on its way could bring a dropped table back.
      await Promise.all([...open.values()].map((bulk) => bulk.release()));
    }
  }
}
