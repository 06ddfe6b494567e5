import type { Bookmark } from '../log/event-log.js';
import { START } from '../log/position.js';
import { replay } from '../log/replay.js';
import type { Runtime } from '../workers/runtime.js';
import { Stepper } from '../workers/stepper.js';
import type { Build } from './build.js';
import { BulkFold } from './bulk-fold.js';

/** Fills new generations from one reading of the log. A build that fails has its signal aborted, and the others go on. */
export async function bulkLoad(runtime: Runtime, builds: readonly Build[], through: Bookmark): Promise<void> {
  const { store, log, catalog, checkpoints, tuning } = runtime;
  const memory = { budget: tuning.rebuildBytes, used: 0 };
  const folds = new Map<Build, BulkFold>();
  const forEach = async (step: (build: Build, fold: BulkFold) => Promise<void>): Promise<void> => {
    const steps = [...folds].map(async ([build, fold]) => {
      if (!build.signal.aborted) await step(build, fold).catch((error: unknown) => build.fail(error));
      if (build.signal.aborted && folds.delete(build)) await fold.release();
    });
    await Promise.all(steps);
  };

  for (const build of builds) {
    const { projection, generation, signal } = build;
    const stepper = await Stepper.open(runtime, projection, generation, 0);
    folds.set(build, new BulkFold({ store, tables: catalog.tablesOf(generation), stepper, memory, signal }));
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

    await forEach(async (build, fold) => {
      build.advance({ phase: 'writing' });
      await fold.finish();
      await checkpoints.create(build.generation, through, build.projection.digest());
    });
  } finally {
    // A write that was still on its way could bring a swept table back.
    await Promise.all([...folds.values()].map((fold) => fold.release()));
  }
}
