import type { Activities } from '../activity.js';
import { assigneeOf, isHeld, workersAmong } from '../cluster/assignment.js';
import type { Member, View } from '../cluster/member.js';
import type { Membership } from '../cluster/membership.js';
import type { Task } from '../cluster/supervisor.js';
import type { Troubles } from '../cluster/troubles.js';
import type { IndexTableError } from '../errors.js';
import type { EventLog, LogEvent } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import { replay } from '../log/replay.js';
import {
  checkpointIn,
  doneThrough,
  guardOf,
  writtenBy,
  type Checkpoint,
  type Checkpoints,
  type Partition,
} from './checkpoints.js';
import { logMismatch, toFailure } from './failure.js';
import { Feed, type Delivery } from './feed.js';
import type { Leases } from './leases.js';
import type { Progress } from './progress.js';
import { Runner, type Run } from './runner.js';

/** One partition of a consumer that this process has the code for. */
export interface Work {
  readonly partition: Partition;
  /** The digest of that code. */
  readonly code: string;
  /** False for an event that the consumer would only pass over. */
  readonly concerns: (event: LogEvent) => boolean;
  /** Whether a process could do the work. */
  readonly fits: (member: Member) => boolean;
  /** Spreads different consumers over those processes. */
  readonly turn: number;
  /** Set where the log's writers do the work too, as they append. */
  readonly isInline: boolean;
  readonly open: (checkpoint: Checkpoint, signal: AbortSignal) => Promise<Progress>;
}

/** Runs consumers, each partition under a lease in the one process that it is assigned to. */
export class Workers {
  private readonly feed: Feed;

  constructor(
    private readonly log: EventLog,
    private readonly membership: Membership,
    private readonly checkpoints: Checkpoints,
    private readonly leases: Leases,
    private readonly troubles: Troubles,
    private readonly activities: Activities,
  ) {
    this.feed = new Feed(log);
  }

  isAssignedHere(view: View, { partition, fits, turn }: Work): boolean {
    const assignee = assigneeOf(view, fits, turn + partition.index, checkpointIn(view, partition)?.failedIn);
    return assignee === this.membership.id && !isHeld(view, partition.group);
  }

  tasksFor(view: View, works: readonly Work[]): Task[] {
    return works
      .filter((work) => this.isAssignedHere(view, work) && this.mayTry(checkpointIn(view, work.partition)))
      .map((work) => ({
        name: `holding the lease of ${work.partition.group}/${work.partition.index}`,
        isRevocable: true,
        run: (signal) => this.run(work, signal),
      }));
  }

  /** Takes a partition that is assigned to nobody yet up to a position, with no lease. */
  catchUp(run: Pick<Run, 'partition' | 'open' | 'signal'>, end: Position): Promise<void> {
    return this.follow({
      ...run,
      epoch: 0,
      source: (checkpoint) => this.eventsThrough(end, run.partition, checkpoint),
    });
  }

  /** Whether a process without a lease should do the work, as no worker will and nothing holds it still. */
  isUnattended(view: View, { partition, fits }: Work): boolean {
    const checkpoint = checkpointIn(view, partition);
    const isLeased = view.alive.some(({ id }) => id === checkpoint?.owner && id !== this.membership.id);
    return (
      !isLeased && !isHeld(view, partition.group) && workersAmong(view, fits).length === 0 && this.mayTry(checkpoint)
    );
  }

  /** Takes a partition from its checkpoint in the view up to a position, with no lease. It stops if another takes one. */
  async runThrough(view: View, work: Work, end: Position, signal: AbortSignal): Promise<void> {
    const { partition } = work;
    const seen = checkpointIn(view, partition) as Checkpoint;
    if (seen.halted) await this.checkpoints.commit([guardOf(seen, { halted: null })]);
    await this.follow({
      ...{ partition, signal, epoch: seen.epoch },
      open: (checkpoint) => work.open(checkpoint, signal),
      source: (checkpoint) => this.eventsThrough(end, partition, checkpoint),
      onLastingFailure: (checkpoint, error) => this.recordFailure(work, checkpoint, error),
    });
  }

  private follow(run: Run): Promise<void> {
    return new Runner(run, this.checkpoints, this.troubles, this.activities).run();
  }

  /** Each process tries a halted partition once, as it may run other code than those that failed. */
  private mayTry(checkpoint: Checkpoint | undefined): boolean {
    return !checkpoint?.halted || !checkpoint.failedIn?.includes(this.membership.id);
  }

  private async run(work: Work, signal: AbortSignal): Promise<void> {
    const { partition } = work;
    const lease = await this.leases.acquire(partition, signal, (current) => ({
      ...writtenBy(work.code, current),
      halted: this.mayTry(current) ? null : current.halted,
    }));
    if (!lease) return;
    let hasFailed = false;
    const run: Run = {
      ...{ partition, signal, epoch: lease.epoch },
      open: (checkpoint) => work.open(checkpoint, signal),
      source: (checkpoint, stop) => this.eventsAfter(work, checkpoint, stop),
      onLastingFailure: (checkpoint, error) => ((hasFailed = true), this.recordFailure(work, checkpoint, error)),
    };
    try {
      if (!lease.halted) await this.follow(run);
    } finally {
      await this.leases.release(partition, lease);
      // Not awaited: the view that it brings must find this task ended.
      if (signal.aborted || hasFailed) void this.membership.nudge();
    }
  }

  /** Another process may run newer code, so the partition halts only once every one that fits has tried. */
  private async recordFailure(
    { partition, fits }: Work,
    checkpoint: Checkpoint,
    error: IndexTableError,
  ): Promise<void> {
    const view = await this.membership.refresh();
    const failedIn = [...view.alive, ...view.silent]
      .map(({ id }) => id)
      .filter((id) => id === this.membership.id || checkpoint.failedIn?.includes(id));
    const isLast = workersAmong(view, (member) => fits(member) && !failedIn.includes(member.id)).length === 0;
    await this.checkpoints.commit([guardOf(checkpoint, { halted: isLast ? toFailure(error) : null, failedIn })]);
    if (isLast) this.activities.report({ type: 'halted', projection: partition.consumer, message: error.message });
  }

  private async checkLog({ consumer }: Partition, checkpoint: Checkpoint): Promise<void> {
    if (!(await this.log.contains(checkpoint))) throw logMismatch(consumer, checkpoint);
  }

  private async *eventsThrough(end: Position, partition: Partition, checkpoint: Checkpoint): AsyncGenerator<Delivery> {
    await this.checkLog(partition, checkpoint);
    for await (const events of replay(this.log, checkpoint.position, end)) yield { events, end };
  }

  private async *eventsAfter(work: Work, checkpoint: Checkpoint, signal: AbortSignal): AsyncGenerator<Delivery> {
    const { partition } = work;
    await this.checkLog(partition, checkpoint);
    const interest = { concerns: work.concerns, awaited: this.checkpoints.awaitedOf(partition) };
    for await (const delivery of this.feed.after(checkpoint.position, interest, signal)) {
      const last = work.isInline ? delivery.events.at(-1) : undefined;
      const covers = (stored?: Checkpoint): boolean => !!last && !!stored && doneThrough(stored) >= last.position;
      // Skipping what a writer has done is safe: by moving the checkpoint, it has failed this worker's next guard.
      if (last && (covers(this.checkpoints.lastSeen(partition)) || covers(await this.checkpoints.read(partition))))
        continue;
      yield delivery;
    }
  }
}
