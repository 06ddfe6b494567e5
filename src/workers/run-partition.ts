import { setTimeout } from 'node:timers/promises';
import { hasCode, type IndexTableError } from '../errors.js';
import { eventError } from '../events/read-event.js';
import { isLasting } from '../generations/failure.js';
import { nameOf } from '../generations/generation.js';
import { Overtaken } from './leases.js';
import { Pipeline, type Job } from './pipeline.js';
import { Projector } from './projector.js';
import type { Runtime } from './runtime.js';

const BACKOFF = { firstMs: 25, longestMs: 2_000 };
/** A store may also call a commit too large because it was slow, so one event alone gets a few tries. */
const TRIES_FOR_ONE_EVENT = 3;

/** What only a worker with a lease does. */
export interface Duties {
  readonly beforeEvents: (projector: Projector) => Promise<void>;
  readonly onLastingFailure: (projector: Projector, error: IndexTableError) => Promise<void>;
}

/**
 * Projects until the source ends, the signal aborts or the lease is lost, starting over from the stored checkpoint after
 * any passing failure. A lasting one ends it: it is handed to `duties`, or else thrown.
 */
export async function runPartition(runtime: Runtime, job: Job, duties?: Duties): Promise<void> {
  const { checkpoints, cluster } = runtime;
  const { projection, partition, epoch, signal } = job;
  const task = `projecting ${nameOf(partition.generation)}/${partition.index}`;
  let projector: Projector | undefined;
  let [failures, loneTries, isPrepared] = [0, 0, false];
  const onHealthy = (): void => {
    [failures, loneTries] = [0, 0];
    cluster.troubles.delete(task);
  };

  /** False to go again with smaller batches. */
  const project = async (opened: Projector): Promise<boolean> => {
    try {
      await new Pipeline(runtime, job, opened, onHealthy).run();
    } catch (error) {
      if (!isLasting(error)) throw error;
      const lone = hasCode(error, 'too-large') ? opened.shrinkBatches() : undefined;
      if (hasCode(error, 'too-large') && (!lone || ++loneTries < TRIES_FOR_ONE_EVENT)) return false;
      const failure = lone ? eventError('too-large', lone, 'changes more than one commit can hold', error) : error;
      if (!duties) throw failure;
      await duties.onLastingFailure(opened, failure);
    }
    return true;
  };

  try {
    while (!signal.aborted) {
      try {
        const checkpoint = await checkpoints.read(partition);
        if (checkpoint?.epoch !== epoch || checkpoint.retired) return;
        projector ??= await Projector.open(runtime, projection, partition, checkpoint);
        projector.restart(checkpoint);
        if (!isPrepared) await duties?.beforeEvents(projector);
        isPrepared = true;
        if (await project(projector)) return;
      } catch (error) {
        if (isLasting(error) || hasCode(error, 'closed')) throw error;
        if (!(error instanceof Overtaken)) cluster.reportTrouble(task, error);
        const delay = Math.min(BACKOFF.firstMs * 2 ** failures++, BACKOFF.longestMs) * (0.5 + Math.random() / 2);
        await setTimeout(delay, undefined, { signal }).catch(() => undefined);
      }
    }
  } finally {
    onHealthy();
  }
}
