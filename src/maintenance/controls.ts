import pRetry from 'p-retry';
import { guardOf, type Checkpoint } from '../generations/checkpoints.js';
import { failureOf, generationFor } from '../generations/generation.js';
import type { Projection } from '../projections/define-projection.js';
import type { Leases } from '../workers/leases.js';
import type { Runtime } from '../workers/runtime.js';
import { Overtaken } from '../workers/leases.js';
import { mended } from './verifier.js';

/** Resolves once no worker, in any process, applies events to the projection. */
export async function pause({ catalog }: Runtime, leases: Leases, projection: Projection): Promise<void> {
  const entry = await catalog.update(projection.name, (current) =>
    current.paused ? current : { ...current, paused: true },
  );
  const generation = generationFor(entry, projection);
  if (generation) await leases.hold(generation, () => Promise.resolve());
}

export async function resume(runtime: Runtime, projection: Projection): Promise<void> {
  await runtime.catalog.update(projection.name, (current) => {
    const generation = generationFor(current, projection);
    // Where events can be scavenged, only the operator can tell that rows are right though a replay gives others.
    const entry = generation && !runtime.log.appendOnly ? mended(current, generation, true) : current;
    return entry.paused ? { ...entry, paused: false } : entry;
  });
  await clearFailures(runtime, projection, { failedIn: [] });
  await runtime.cluster.nudge();
}

/** Lets workers try a halted partition or a failed build again, as the code may have been fixed. */
export async function clearFailures(
  { catalog, checkpoints }: Runtime,
  projection: Projection,
  changes: Partial<Checkpoint> = {},
): Promise<void> {
  const entry = await catalog.update(projection.name, (current) => {
    const failure = failureOf(current, projection);
    return failure ? { ...current, failures: current.failures.filter((each) => each !== failure) } : current;
  });
  const generation = generationFor(entry, projection);
  const clearHalts = async (): Promise<void> => {
    for (const checkpoint of generation ? await checkpoints.readAll(generation) : []) {
      if (checkpoint?.halted && !(await checkpoints.commit(guardOf(checkpoint, { ...changes, halted: null }))))
        throw new Overtaken();
    }
  };
  await pRetry(clearHalts, { minTimeout: 5, shouldRetry: ({ error }) => error instanceof Overtaken });
}
