import type { IndexTableError } from '../errors.js';
import { guardOf, type Checkpoint, type Partition } from '../generations/checkpoints.js';
import { toFailure } from '../generations/failure.js';
import { untriedWorkers } from './assignment.js';
import { Overtaken } from './leases.js';
import type { Runtime } from './runtime.js';

/**
 * Records that this process cannot get past an event. Another may run newer code, so the partition halts only once
 * every worker has tried.
 */
export async function recordFailure(
  { cluster, checkpoints }: Runtime,
  partition: Partition,
  checkpoint: Checkpoint,
  error: IndexTableError,
): Promise<'halted' | 'left-to-others'> {
  const view = await cluster.refresh();
  const others = [...view.alive, ...view.silent].map(({ id }) => id).filter((id) => id !== cluster.id);
  const failedIn = [...others.filter((id) => checkpoint.failedIn?.includes(id)), cluster.id];
  const halted = untriedWorkers(view, partition.generation, failedIn).length === 0 ? toFailure(error) : null;
  if (!(await checkpoints.commit(guardOf(checkpoint, { halted, failedIn })))) throw new Overtaken();
  return halted ? 'halted' : 'left-to-others';
}
