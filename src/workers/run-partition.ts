import { setTimeout } from 'node:timers/promises';
import { hasCode } from '../errors.js';
import { isLasting } from '../generations/failure.js';
import { nameOf } from '../generations/generation.js';
import { Overtaken } from './leases.js';
import { Pipeline, type Job } from './pipeline.js';
import { Projector } from './projector.js';
import type { Runtime } from './runtime.js';

const BACKOFF = { firstMs: 25, longestMs: 2_000 };
const SMALLEST_SCALE = 2 ** -20;

/**
 * Projects until the source ends, the signal aborts or the lease is lost, starting over from the stored checkpoint after
 * any passing failure. A lasting one is recorded in the checkpoint, and thrown.
 */
export async function runPartition(runtime: Runtime, job: Job): Promise<void> {
  const { checkpoints, cluster } = runtime;
  const { projection, partition, epoch, signal } = job;
  const task = `projecting ${nameOf(partition.generation)}/${partition.index}`;
  let projector: Projector | undefined;
  let failures = 0;
  const onHealthy = (): void => {
    failures = 0;
    cluster.troubles.delete(task);
  };
  try {
    while (!signal.aborted) {
      try {
        const checkpoint = await checkpoints.read(partition);
        if (checkpoint?.epoch !== epoch || checkpoint.retired) return;
        projector ??= await Projector.open(runtime, projection, partition, checkpoint);
        projector.restart(checkpoint);
        return await new Pipeline(runtime, job, projector, onHealthy).run();
      } catch (error) {
        if (hasCode(error, 'too-large') && projector && projector.scale > SMALLEST_SCALE) projector.scale /= 2;
        else if (isLasting(error) || hasCode(error, 'closed')) throw error;
        else if (!(error instanceof Overtaken)) cluster.reportTrouble(task, error);
        const delay = Math.min(BACKOFF.firstMs * 2 ** failures++, BACKOFF.longestMs) * (0.5 + Math.random() / 2);
        await setTimeout(delay, undefined, { signal }).catch(() => undefined);
      }
    }
  } finally {
    onHealthy();
  }
}
