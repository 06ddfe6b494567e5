import { guardOf } from '../generations/checkpoints.js';
import { failureOf, generationFor } from '../generations/generation.js';
import type { Projection } from '../projections/define-projection.js';
import type { Leases } from '../workers/leases.js';
import type { Runtime } from '../workers/runtime.js';
import { Overtaken } from '../workers/leases.js';
import pRetry from 'p-retry';

/** Resolves once no worker, in any process, applies events to the projection. */
export async function pause({ catalog }: Runtime, leases: Leases, projection: Projection): Promise<void> {
  const entry = await catalog.update(projection.name, (current) =>
    current.paused ? current : { ...current, paused: true },
  );
  const generation = generationFor(entry, projection);
  if (generation) await leases.hold(generation, () => Promise.resolve());
}

export async function resume(runtime: Runtime, projection: Projection): Promise<void> {
  await runtime.catalog.update(projection.name, (current) =>
    current.paused ? { ...current, paused: false } : current,
  );
  await clearFailures(runtime, projection);
  await runtime.cluster.nudge();
}

/** Lets workers try a halted partition or a failed build again, as the code may have been fixed. */
export async function clearFailures({ catalog, checkpoints }: Runtime, projection: Projection): Promise<void> {
  const entry = await catalog.update(projection.name, (current) => {
    const failure = failureOf(current, projection);
    return failure ? { ...current, failures: current.failures.filter((each) => each !== failure) } : current;
  });
  const generation = generationFor(entry, projection);
  const clearHalts = async (): Promise<void> => {
    for (const checkpoint of generation ? await checkpoints.readAll(generation) : []) {
      if (checkpoint?.halted && !(await checkpoints.commit(guardOf(checkpoint, { halted: null }))))
        throw new Overtaken();
    }
  };
  await pRetry(clearHalts, { minTimeout: 5, shouldRetry: ({ error }) => error instanceof Overtaken });
}
