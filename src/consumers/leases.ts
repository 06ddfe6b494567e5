import { Alarm } from '../async/alarm.js';
import { Turns } from '../async/turns.js';
import { LEASE_MS } from '../cluster/clock.js';
import type { Membership } from '../cluster/membership.js';
import { IndexTableError } from '../errors.js';
import type { Store } from '../store/store.js';
import { guardOf, type Checkpoint, type Checkpoints, type Partition } from './checkpoints.js';
import { Overtaken, untilNotOvertaken } from './failure.js';

const POLL_MS = 100;

/** Who works on a partition. Leases only avoid wasted work: the checkpoint's guard is what keeps a consumer exact. */
export class Leases {
  private readonly turns = new Turns();
  private readonly holds = new Set<string>();
  /** By partition, the epoch of the lease that some part of this process has yet to release. */
  private readonly held = new Map<string, number>();

  constructor(
    private readonly store: Store,
    private readonly membership: Membership,
    private readonly checkpoints: Checkpoints,
  ) {}

  /** Waits for the owner to let go, but not for one that is dead or stuck. Nothing, if the generation is gone. */
  async acquire(
    partition: Partition,
    signal?: AbortSignal,
    changesTo?: (current: Checkpoint) => Partial<Checkpoint>,
  ): Promise<Checkpoint | undefined> {
    const { membership, checkpoints } = this;
    const alarm = new Alarm(membership.views, signal);
    const patienceEnds = performance.now() + (partition.patienceMs ?? LEASE_MS) + (partition.lingerMs ?? 0);
    try {
      for (; ; await alarm.sleep(POLL_MS)) {
        signal?.throwIfAborted();
        const current = await checkpoints.read(partition);
        if (!current || current.retired) return undefined;
        const isPatient = performance.now() < patienceEnds;
        if (partition.lingerMs && isPatient && this.held.get(partition.key) === current.epoch) continue;
        if (current.owner !== null && current.owner !== membership.id) {
          const isAlive = membership.view.alive.some(({ id }) => id === current.owner);
          if (isAlive && isPatient) continue;
          await this.store.evict(current.owner);
        }
        const guard = guardOf(current, { ...changesTo?.(current), owner: membership.id, epoch: current.epoch + 1 });
        try {
          await checkpoints.commit([guard]);
          this.held.set(partition.key, guard.value.epoch);
          return guard.value;
        } catch (error) {
          if (!(error instanceof Overtaken)) throw error;
        }
      }
    } finally {
      alarm.stop();
    }
  }

  /** A lease that could not be released is taken from us after a while, so this never fails. */
  async release(partition: Partition, { epoch }: Checkpoint): Promise<void> {
    await untilNotOvertaken(async () => {
      const current = await this.checkpoints.read(partition);
      if (current?.epoch === epoch && !current.retired)
        await this.checkpoints.commit([guardOf(current, { owner: null })]);
    }).catch(() => undefined);
    if (this.held.get(partition.key) === epoch) this.held.delete(partition.key);
  }

  /** Stops every writer of a group of partitions for as long as `work` runs. It starts over if it throws `Overtaken`. */
  hold<Result>(
    partitions: readonly Partition[],
    work: (held: Checkpoint[]) => Result | Promise<Result>,
    signal?: AbortSignal,
  ): Promise<Result> {
    const { membership, holds } = this;
    const group = partitions[0]?.group ?? '';
    const announce = (): Promise<void> => (membership.publish({ holds: [...holds] }), membership.announce());
    const hold = async (): Promise<Result> => {
      await membership.join();
      holds.add(group);
      try {
        await announce();
        return await untilNotOvertaken(() => this.withEveryLease(partitions, work, signal));
      } finally {
        holds.delete(group);
        await announce().catch(() => undefined);
      }
    };
    return this.turns.take([group], () => membership.during(hold));
  }

  private async withEveryLease<Result>(
    partitions: readonly Partition[],
    work: (held: Checkpoint[]) => Result | Promise<Result>,
    signal?: AbortSignal,
  ): Promise<Result> {
    const held = new Map<Partition, Checkpoint>();
    try {
      // One by one and in order, so that two processes never hold half each.
      for (const partition of partitions) {
        const checkpoint = await this.acquire(partition, signal);
        if (!checkpoint) throw replacedMeanwhile(partition.consumer);
        held.set(partition, checkpoint);
      }
      return await work([...held.values()]);
    } finally {
      await Promise.all([...held].map(([partition, checkpoint]) => this.release(partition, checkpoint)));
    }
  }
}

export function replacedMeanwhile(projection: string): IndexTableError {
  return new IndexTableError('not-ready', `Projection "${projection}" was rebuilt meanwhile: try again`);
}
