import { setTimeout } from 'node:timers/promises';
import pRetry from 'p-retry';
import type { Activities } from '../activity.js';
import { Deadline } from '../async/deadline.js';
import type { Troubles } from '../cluster/troubles.js';
import { hasCode, type IndexTableError } from '../errors.js';
import { eventError } from '../events/read-event.js';
import { START } from '../log/position.js';
import type { Checkpoint, Checkpoints, Partition } from './checkpoints.js';
import { isLasting, Overtaken } from './failure.js';
import type { Delivery } from './feed.js';
import type { Progress } from './progress.js';

/** With a backlog a batch gathers for this long, as a row is written once however often it changed meanwhile. */
const GATHER_MS = 1_000;
/** A checkpoint that only passes over others' events waits this long, so that their consumers commit first. */
const GIVE_WAY_MS = 5;
const BACKOFF = { retries: Infinity, minTimeout: 12, maxTimeout: 2_000, randomize: true };
/** A store may also call a commit too large because it was slow, so one event alone gets a few tries. */
const TRIES_FOR_ONE_EVENT = 3;

export interface Run {
  readonly partition: Partition;
  /** The lease that the work is done under. The run ends once another has been taken. */
  readonly epoch: number;
  readonly signal: AbortSignal;
  readonly open: (checkpoint: Checkpoint) => Promise<Progress>;
  /** The events after a checkpoint. */
  readonly source: (checkpoint: Checkpoint, signal: AbortSignal) => AsyncIterable<Delivery>;
  /** Takes a failure that no retry would cure, with the checkpoint just before it. Without this, the run throws. */
  readonly onLastingFailure?: (checkpoint: Checkpoint, error: IndexTableError) => Promise<void>;
}

/**
 * Feeds a consumer until its source ends, the signal aborts or the lease is lost. One batch is filled while the one
 * before it commits, so batches grow by themselves under load. After a passing failure it starts over from the store.
 */
export class Runner {
  private readonly nextCommit = new Deadline(() => this.startCommit());
  private readonly task: string;
  private progress: Progress | undefined;
  private commit: Promise<void> | undefined;
  /** Aborted between attempts too, so that nothing is committed from a batch whose predecessor was lost. */
  private broken = new AbortController();
  private hasBacklog = false;
  private hasRecovered = false;
  private triesForOneEvent = 0;
  private awaitedPosition = START;

  constructor(
    private readonly job: Run,
    private readonly checkpoints: Checkpoints,
    private readonly troubles: Troubles,
    private readonly activities: Activities,
  ) {
    this.task = `running ${job.partition.group}/${job.partition.index}`;
  }

  async run(): Promise<void> {
    const { signal, partition } = this.job;
    const waits = this.checkpoints.awaitedOf(partition).subscribe((position) => {
      this.awaitedPosition = position;
      this.planCommit();
    });
    const isPassing = (error: unknown): boolean => !isLasting(error) && !hasCode(error, 'closed');
    const onFailedAttempt = ({ error }: { error: Error }): void => {
      if (isPassing(error) && !signal.aborted && !(error instanceof Overtaken)) this.troubles.add(this.task, error);
    };
    // Pauses grow only while failures follow each other: after a spell of good health, the backoff starts anew.
    const shouldRetry = ({ error }: { error: Error }): boolean => isPassing(error) && !this.hasRecovered;
    try {
      for (let isDone = false; !isDone && !signal.aborted;) {
        isDone = await pRetry(() => this.attempt(), { ...BACKOFF, signal, onFailedAttempt, shouldRetry }).catch(
          (error: Error) => (isPassing(error) ? setTimeout(BACKOFF.minTimeout, false) : Promise.reject(error)),
        );
      }
    } finally {
      waits.unsubscribe();
      await this.progress?.consumer.background?.untilIdle();
      this.troubles.clear(this.task);
    }
  }

  /** False to go again with smaller batches. */
  private async attempt(): Promise<boolean> {
    const { partition, epoch, open, onLastingFailure } = this.job;
    this.hasRecovered = false;
    const checkpoint = await this.checkpoints.read(partition);
    if (checkpoint?.epoch !== epoch || checkpoint.retired) return true;
    this.progress?.restart(checkpoint);
    const progress = (this.progress ??= await open(checkpoint));
    this.broken = new AbortController();
    try {
      // Also after an event has failed, so that the checkpoint stands just before it.
      await this.takeAll(progress).finally(() => this.commitAll());
    } catch (error) {
      if (!isLasting(error)) throw error;
      const lone = error.code === 'too-large' ? progress.shrinkBatches() : undefined;
      if (error.code === 'too-large' && (!lone || ++this.triesForOneEvent < TRIES_FOR_ONE_EVENT)) return false;
      const failure = lone?.last
        ? eventError('too-large', lone.last, 'changes more than one commit can hold', error)
        : error;
      if (!onLastingFailure) throw failure;
      await onLastingFailure(progress.checkpoint, failure);
    } finally {
      this.broken.abort();
    }
    return true;
  }

  private async takeAll(progress: Progress): Promise<void> {
    const signal = AbortSignal.any([this.job.signal, this.broken.signal]);
    const { background } = progress.consumer;
    await background?.start(progress.checkpoint, signal, () => this.planCommit());
    this.planCommit();
    for await (const { events, end } of this.job.source(progress.checkpoint, signal)) {
      for (let next = 0; next < events.length && !signal.aborted;) {
        next = await progress.take(events, next);
        this.hasBacklog = progress.reached < end;
        this.planCommit();
        if (progress.isFull) await progress.untilStaged();
        if (progress.isFull) await this.commit;
        // New events could add to the work faster than it is done, and no wait would ever pass.
        while (progress.isUnfinished && this.commit) await this.commit;
        if (background) await background.untilRoom();
      }
      if (events.length === 0) this.onHealthy();
      if (signal.aborted) break;
    }
  }

  private planCommit(): void {
    if (this.commit || !this.progress?.hasWork || this.broken.signal.aborted) return;
    const { isFull, isUnfinished, consumer, checkpoint } = this.progress;
    const isWanted = consumer.hasWrites || this.awaitedPosition > checkpoint.position;
    const delayMs = consumer.background?.commitDelayMs ?? (this.hasBacklog ? GATHER_MS : isWanted ? 0 : GIVE_WAY_MS);
    this.nextCommit.within(isFull || isUnfinished ? 0 : delayMs);
  }

  private startCommit(): void {
    if (this.commit || !this.progress?.hasWork || this.broken.signal.aborted) return;
    // A batch can be folded again by the next worker, but what was done in the background must not be done twice.
    if (this.job.signal.aborted && !this.progress.consumer.background) return;
    this.commit = this.write(this.progress)
      .catch((error: unknown) => this.broken.abort(error))
      .then(() => {
        this.commit = undefined;
        this.planCommit();
      });
  }

  private async commitAll(): Promise<void> {
    if (this.job.signal.aborted) await this.progress?.consumer.background?.untilIdle();
    for (this.nextCommit.now(); this.commit; this.nextCommit.now()) await this.commit;
    this.broken.signal.throwIfAborted();
  }

  private async write(progress: Progress): Promise<void> {
    const [startedAt, staged, projection] = [performance.now(), await progress.stage(), this.job.partition.consumer];
    const { causes, events } = staged.batch;
    await causes.traceBatch(projection, events, () => this.checkpoints.commit([staged.guard], staged.writes));
    progress.committed(staged);
    this.triesForOneEvent = 0;
    this.onHealthy();
    this.activities.report({ type: 'batch', projection, events, ms: performance.now() - startedAt });
  }

  private onHealthy(): void {
    this.hasRecovered = true;
    this.troubles.clear(this.task);
  }
}
