import { setTimeout } from 'node:timers/promises';
import type { Subscription } from 'rxjs';
import { partitionsOf, writtenBy, type Checkpoint, type Partition } from '../generations/checkpoints.js';
import { logMismatch } from '../generations/failure.js';
import { generationFor, nameOf } from '../generations/generation.js';
import type { LogEvent } from '../log/event-log.js';
import type { Projection } from '../projections/define-projection.js';
import { assigneeOf } from './assignment.js';
import { Feed, type Arrival } from './feed.js';
import { recordFailure } from './halts.js';
import { BEAT_MS } from './heartbeat.js';
import type { Leases } from './leases.js';
import type { View } from './member.js';
import { runPartition, type Duties } from './run-partition.js';
import type { Runtime } from './runtime.js';
import { unparkWhatNowFolds } from './unpark.js';

interface Worker {
  readonly stop: AbortController;
  readonly done: Promise<void>;
}

/** Keeps one worker running for each partition that is assigned to this process. */
export class Supervisor {
  private readonly workers = new Map<string, Worker>();
  private readonly feed: Feed;
  private subscription: Subscription | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly leases: Leases,
    private readonly projections: readonly Projection[],
  ) {
    this.feed = new Feed(runtime.log);
  }

  start(): void {
    this.subscription = this.runtime.cluster.views.subscribe((view) => this.reconcile(view));
  }

  async stop(): Promise<void> {
    this.subscription?.unsubscribe();
    for (const { stop } of this.workers.values()) stop.abort();
    await Promise.all([...this.workers.values()].map(({ done }) => done));
  }

  private reconcile(view: View): void {
    const assigned = new Set<string>();
    for (const projection of this.projections) {
      const entry = view.catalog.get(projection.name);
      const generation = entry && generationFor(entry, projection);
      for (const partition of generation ? partitionsOf(generation) : []) {
        if (assigneeOf(view, partition) !== this.runtime.cluster.id) continue;
        assigned.add(partition.key);
        if (!this.workers.has(partition.key) && this.mayTry(view.checkpoints.get(partition.key))) {
          this.spawn(projection, partition);
        }
      }
    }
    for (const [key, { stop }] of this.workers) if (!assigned.has(key)) stop.abort();
  }

  /** Each process tries a halted partition once, as it may run other code than those that failed. */
  private mayTry(checkpoint: Checkpoint | undefined): boolean {
    return !checkpoint?.halted || !checkpoint.failedIn?.includes(this.runtime.cluster.id);
  }

  private spawn(projection: Projection, partition: Partition): void {
    const { cluster } = this.runtime;
    const stop = new AbortController();
    const done = cluster
      .attempt(`projecting ${projection.name}`, () => this.work(projection, partition, stop))
      .then(() => {
        this.workers.delete(partition.key);
        return stop.signal.aborted ? cluster.nudge() : undefined;
      });
    this.workers.set(partition.key, { stop, done });
  }

  private async work(projection: Projection, partition: Partition, stop: AbortController): Promise<void> {
    const { runtime } = this;
    const { signal } = stop;
    const lease = await this.leaseOn(projection, partition, signal);
    if (!lease) return;
    const source = this.eventsAfter.bind(this, projection, partition);
    const duties: Duties = {
      beforeEvents: (projector) => unparkWhatNowFolds(runtime, projector, signal),
      async onLastingFailure({ checkpoint }, error) {
        if ((await recordFailure(runtime, partition, checkpoint, error)) === 'left-to-others') stop.abort();
        else runtime.report({ type: 'halted', projection: projection.name, message: error.message });
      },
    };
    try {
      if (!lease.halted)
        await runPartition(runtime, { projection, partition, epoch: lease.epoch, source, signal }, duties);
    } finally {
      await this.leases.release(partition, lease);
    }
  }

  /** Tries for as long as the partition is assigned here, and no longer shows a failure in the status after that. */
  private async leaseOn(
    projection: Projection,
    partition: Partition,
    signal: AbortSignal,
  ): Promise<Checkpoint | undefined> {
    const { cluster } = this.runtime;
    const changesTo = (current: Checkpoint): Partial<Checkpoint> => ({
      ...writtenBy(projection.digest(), current),
      halted: this.mayTry(current) ? null : current.halted,
    });
    const task = `taking the lease on ${nameOf(partition.generation)}/${partition.index}`;
    try {
      while (!signal.aborted) {
        try {
          return await this.leases.acquire(partition, signal, changesTo);
        } catch (error) {
          if (!signal.aborted) cluster.reportTrouble(task, error);
          await setTimeout(BEAT_MS, undefined, { signal }).catch(() => undefined);
        }
      }
      return undefined;
    } finally {
      cluster.troubles.delete(task);
    }
  }

  private async *eventsAfter(
    projection: Projection,
    partition: Partition,
    checkpoint: Checkpoint,
    signal: AbortSignal,
  ): AsyncGenerator<Arrival> {
    if (!(await this.runtime.log.contains(checkpoint))) throw logMismatch(checkpoint);
    for await (const arrival of this.feed.after(checkpoint.position, signal)) {
      // Skipping is safe: whoever moved the checkpoint has also failed this worker's next guard.
      if (!projection.inline || !(await this.wasProjectedInline(partition, arrival.events))) yield arrival;
    }
  }

  private async wasProjectedInline(partition: Partition, events: readonly LogEvent[]): Promise<boolean> {
    const { checkpoints } = this.runtime;
    const last = events.at(-1);
    if (!last) return false;
    const covers = (checkpoint?: Checkpoint): boolean =>
      checkpoint !== undefined && checkpoint.position >= last.position;
    return covers(checkpoints.lastSeen(partition)) || covers(await checkpoints.read(partition));
  }
}
