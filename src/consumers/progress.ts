import type { LogEvent } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import type { Writes } from '../store/store.js';
import { Causes } from '../tracing.js';
import { guardOf, writtenBy, type Checkpoint, type CheckpointGuard } from './checkpoints.js';
import type { Consumer } from './consumer.js';
import { withTopics } from './topics.js';

const SCALE_RECOVERY = 1.01;

/** The events that one commit covers. */
class Batch {
  readonly causes = new Causes();
  last: LogEvent | undefined;
  events = 0;
}

export interface Staged {
  readonly guard: CheckpointGuard;
  readonly writes: readonly Writes[];
  readonly batch: Batch;
}

/** A consumer with its checkpoint. Each batch is staged with the guard that moves the checkpoint past its events. */
export class Progress<Kind extends Consumer = Consumer> {
  private open = new Batch();
  private staged: { readonly batch: Batch; readonly fullness: number } | undefined;
  /** The share of the usual batch size to use. It shrinks whenever the store finds a commit too large. */
  private scale = 1;

  constructor(
    readonly consumer: Kind,
    public checkpoint: Checkpoint,
    private readonly eventsPerBatch: number,
  ) {}

  /** The last event that was taken, be it committed or not. */
  get reached(): Position {
    return (this.open.last ?? this.staged?.batch.last ?? this.checkpoint).position;
  }

  get hasEvents(): boolean {
    return this.open.events > 0;
  }

  get isFull(): boolean {
    return this.fullness >= this.scale;
  }

  /** Takes some of the events from `from` on, and gives the index of the first that is left. */
  async take(events: readonly LogEvent[], from: number): Promise<number> {
    const { reached } = this;
    while (from < events.length && (events[from] as LogEvent).position <= reached) from++;
    if (from === events.length || this.isFull) return from;
    await this.consumer.take(events, from, (event, isHandled) => {
      const { open } = this;
      if (isHandled) open.causes.add(event.metadata);
      open.last = event;
      open.events++;
      from++;
      return !this.isFull;
    });
    return from;
  }

  stage(): Staged {
    const { open: batch, fullness, checkpoint, consumer } = this;
    [this.staged, this.open] = [{ batch, fullness }, new Batch()];
    const moved = batch.last && { position: batch.last.position, id: batch.last.id, movedAt: Date.now() };
    const { writes, topics } = consumer.stage();
    const changes = { ...moved, ...writtenBy(consumer.code, checkpoint), topics: withTopics(checkpoint, topics) };
    return { guard: guardOf(checkpoint, changes), writes, batch };
  }

  committed({ guard }: Staged): void {
    this.consumer.committed();
    [this.checkpoint, this.staged] = [guard.value, undefined];
    this.scale = Math.min(this.scale * SCALE_RECOVERY, 1);
  }

  /** After the store has refused the staged batch as too large. Gives its event, if it had only one. */
  shrinkBatches(): LogEvent | undefined {
    this.scale = Math.min(this.scale, this.staged?.fullness ?? 1) / 2;
    return this.staged?.batch.events === 1 ? this.staged.batch.last : undefined;
  }

  /** Goes back to a stored checkpoint. */
  restart(checkpoint = this.checkpoint): void {
    this.consumer.reset(checkpoint.version !== this.checkpoint.version);
    [this.checkpoint, this.staged, this.open] = [checkpoint, undefined, new Batch()];
  }

  private get fullness(): number {
    return Math.max(this.open.events / this.eventsPerBatch, this.consumer.fullness);
  }
}
