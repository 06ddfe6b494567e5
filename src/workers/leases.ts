import pRetry from 'p-retry';
import { Alarm } from '../async/alarm.js';
import { Turns } from '../async/turns.js';
import { hasCode, IndexTableError } from '../errors.js';
import { guardOf, partitionsOf, type Checkpoint, type Partition } from '../generations/checkpoints.js';
import { nameOf, type Generation } from '../generations/generation.js';
import { LEASE_MS } from './heartbeat.js';
import type { Runtime } from './runtime.js';

const POLL_MS = 100;
const HOLD_RETRIES = { retries: 10, minTimeout: 20, maxTimeout: 1_000, randomize: true };

/** Thrown where a guard did not hold, so that the work is started over. */
export class Overtaken extends IndexTableError {
  constructor() {
    super('unavailable', 'Another process wrote to the projection at the same time');
  }
}

/** Who works on a partition. Leases only avoid wasted work: the checkpoint's guard is what keeps the tables exact. */
export class Leases {
  private readonly turns = new Turns();

  constructor(private readonly runtime: Runtime) {}

  /** Waits for the owner to let go, but not for one that is dead or stuck. Nothing, if the generation is gone. */
  async acquire(
    partition: Partition,
    signal?: AbortSignal,
    changesTo?: (current: Checkpoint) => Partial<Checkpoint>,
  ): Promise<Checkpoint | undefined> {
    const { cluster, checkpoints, store } = this.runtime;
    const alarm = new Alarm(cluster.views, signal);
    const patienceEnds = performance.now() + LEASE_MS;
    try {
      for (; ; await alarm.sleep(POLL_MS)) {
        signal?.throwIfAborted();
        const current = await checkpoints.read(partition);
        if (!current || current.retired) return undefined;
        if (current.owner !== null && current.owner !== cluster.id) {
          const isAlive = cluster.view.alive.some(({ id }) => id === current.owner);
          if (isAlive && performance.now() < patienceEnds) continue;
          await store.evict(current.owner);
        }
        const lease = { ...changesTo?.(current), owner: cluster.id, epoch: current.epoch + 1 };
        const taken = await checkpoints.commit(guardOf(current, lease));
        if (taken) return taken;
      }
    } finally {
      alarm.stop();
    }
  }

  /** A lease that could not be released is taken from us after a while, so this never fails. */
  async release(partition: Partition, { epoch }: Checkpoint): Promise<void> {
    const { checkpoints } = this.runtime;
    const release = async (): Promise<void> => {
      const current = await checkpoints.read(partition);
      if (current?.epoch !== epoch || current.retired) return;
      if (!(await checkpoints.commit(guardOf(current, { owner: null })))) throw new Overtaken();
    };
    await pRetry(release, { minTimeout: 1, retries: 5, shouldRetry: ({ error }) => error instanceof Overtaken }).catch(
      () => undefined,
    );
  }

  /** Stops every writer of a generation for as long as `work` runs. It starts over if it throws `Overtaken`. */
  hold<Result>(
    generation: Generation,
    work: (held: Checkpoint[]) => Promise<Result>,
    signal?: AbortSignal,
  ): Promise<Result> {
    const { cluster } = this.runtime;
    const name = nameOf(generation);
    const shouldRetry = ({ error }: { error: Error }): boolean =>
      error instanceof Overtaken || hasCode(error, 'outcome-unknown');
    return this.turns.take([name], async () => {
      await cluster.join();
      cluster.holds.add(name);
      try {
        await cluster.announce();
        return await pRetry(() => this.withEveryLease(generation, work, signal), { ...HOLD_RETRIES, shouldRetry });
      } finally {
        cluster.holds.delete(name);
        await cluster.announce().catch(() => undefined);
      }
    });
  }

  private async withEveryLease<Result>(
    generation: Generation,
    work: (held: Checkpoint[]) => Promise<Result>,
    signal?: AbortSignal,
  ): Promise<Result> {
    const held = new Map<Partition, Checkpoint>();
    try {
      // One by one and in order, so that two processes never hold half each.
      for (const partition of partitionsOf(generation)) {
        const checkpoint = await this.acquire(partition, signal);
        if (!checkpoint) {
          throw new IndexTableError(
            'not-ready',
            `Projection "${generation.projection}" was rebuilt meanwhile: try again`,
          );
        }
        held.set(partition, checkpoint);
      }
      return await work([...held.values()]);
    } finally {
      await Promise.all([...held].map(([partition, checkpoint]) => this.release(partition, checkpoint)));
    }
  }
}
