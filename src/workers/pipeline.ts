import { Deadline } from '../async/deadline.js';
import type { Checkpoint, Partition } from '../generations/checkpoints.js';
import { START } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import type { Arrival } from './feed.js';
import { Overtaken } from './leases.js';
import type { Projector } from './projector.js';
import type { Runtime } from './runtime.js';

/** A worker with a backlog gathers for this long, as a row is written once however often it changed meanwhile. */
const GATHER_MS = 1_000;
/** A checkpoint that only passes over others' events waits this long, so that their projections commit first. */
const GIVE_WAY_MS = 5;

/** Gives the events after a checkpoint. An arrival of none says that the log is in reach. */
export type Source = (checkpoint: Checkpoint, signal: AbortSignal) => AsyncIterable<Arrival>;

export interface Job {
  readonly projection: Projection;
  readonly partition: Partition;
  /** The lease that the work is done under. It ends once that is taken. */
  readonly epoch: number;
  readonly source: Source;
  readonly signal: AbortSignal;
}

/** Folds one batch while the one before it commits, so batches grow by themselves under load. */
export class Pipeline {
  private readonly broken = new AbortController();
  private readonly nextCommit = new Deadline(() => this.startCommit());
  private commit: Promise<void> | undefined;
  private hasBacklog = false;
  private awaitedPosition = START;

  constructor(
    private readonly runtime: Runtime,
    private readonly job: Job,
    private readonly projector: Projector,
    private readonly onHealthy: () => void,
  ) {}

  async run(): Promise<void> {
    const waits = this.runtime.checkpoints.awaited.subscribe(({ key, position }) => {
      if (key !== this.job.partition.key || position <= this.awaitedPosition) return;
      this.awaitedPosition = position;
      this.planCommit();
    });
    try {
      await this.foldAll(AbortSignal.any([this.job.signal, this.broken.signal]));
    } finally {
      waits.unsubscribe();
      // Also after an event has failed, so that the checkpoint stands just before it.
      await this.drain();
    }
  }

  private async foldAll(signal: AbortSignal): Promise<void> {
    const { projector, job } = this;
    for await (const { events, end } of job.source(projector.checkpoint, signal)) {
      for (let next = 0; next < events.length && !signal.aborted;) {
        next = await projector.fold(events, next);
        this.hasBacklog = projector.reached < end;
        this.planCommit();
        if (projector.isFull) await this.commit;
      }
      if (events.length === 0) this.onHealthy();
      if (signal.aborted) break;
    }
  }

  private planCommit(): void {
    if (!this.commit && this.projector.hasDraft) this.nextCommit.within(this.patienceMs());
  }

  private patienceMs(): number {
    const { isFull, hasWrites, checkpoint } = this.projector;
    if (isFull) return 0;
    if (this.hasBacklog) return GATHER_MS;
    return hasWrites || this.awaitedPosition > checkpoint.position ? 0 : GIVE_WAY_MS;
  }

  private startCommit(): void {
    if (this.commit || !this.projector.hasDraft || this.job.signal.aborted || this.broken.signal.aborted) return;
    this.commit = this.write()
      .catch((error: unknown) => this.broken.abort(error))
      .then(() => {
        this.commit = undefined;
        this.planCommit();
      });
  }

  private async drain(): Promise<void> {
    for (this.nextCommit.now(); this.commit; this.nextCommit.now()) await this.commit;
    this.broken.signal.throwIfAborted();
  }

  private async write(): Promise<void> {
    const startedAt = performance.now();
    const { guard, writes, events, causes } = this.projector.stage();
    const checkpoint = await causes.traceBatch(this.job.projection.name, events, () =>
      this.runtime.checkpoints.commit(guard, writes),
    );
    if (!checkpoint) throw new Overtaken();
    this.projector.committed(checkpoint);
    this.onHealthy();
    this.runtime.report({
      type: 'batch',
      projection: checkpoint.projection,
      events,
      ms: performance.now() - startedAt,
    });
  }
}
