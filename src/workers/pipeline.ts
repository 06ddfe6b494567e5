import type { Checkpoint, Partition } from '../generations/checkpoints.js';
import { isLasting, toFailure } from '../generations/failure.js';
import type { LogEvent } from '../log/event-log.js';
import type { Projection } from '../projections/define-projection.js';
import { Overtaken } from './leases.js';
import type { Projector } from './projector.js';
import type { Runtime } from './runtime.js';

/** Gives the events after a checkpoint. An empty batch says that the log is in reach. */
export type Source = (checkpoint: Checkpoint, signal: AbortSignal) => AsyncIterable<readonly LogEvent[]>;

export interface Job {
  readonly projection: Projection;
  readonly partition: Partition;
  /** The lease that the work is done under. It ends once that is taken. */
  readonly epoch: number;
  readonly source: Source;
  readonly signal: AbortSignal;
}

/** Folds one batch while the one before it commits. With no timer, batches grow by themselves under load. */
export class Pipeline {
  private readonly broken = new AbortController();
  private commit: Promise<void> | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly job: Job,
    private readonly projector: Projector,
    private readonly onHealthy: () => void,
  ) {}

  async run(): Promise<void> {
    const { projector, job } = this;
    const signal = AbortSignal.any([job.signal, this.broken.signal]);
    try {
      for await (const events of job.source(projector.checkpoint, signal)) {
        for (let next = 0; next < events.length && !signal.aborted;) {
          next = await projector.fold(events, next);
          this.flush();
          if (projector.isFull) await this.commit;
        }
        if (events.length === 0) this.onHealthy();
        if (signal.aborted) break;
      }
    } catch (error) {
      await this.drain();
      if (isLasting(error)) await this.write({ halted: toFailure(error) });
      throw error;
    }
    await this.drain();
  }

  private flush(): void {
    if (this.commit || !this.projector.hasDraft || this.job.signal.aborted || this.broken.signal.aborted) return;
    this.commit = this.write()
      .catch((error: unknown) => this.broken.abort(error))
      .then(() => {
        this.commit = undefined;
        this.flush();
      });
  }

  private async drain(): Promise<void> {
    this.flush();
    while (this.commit) await this.commit;
    this.broken.signal.throwIfAborted();
  }

  private async write(changes?: Partial<Checkpoint>): Promise<void> {
    const startedAt = performance.now();
    const { guard, writes, events, causes } = this.projector.stage(changes);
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
