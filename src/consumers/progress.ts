import pLimit from 'p-limit';
import type { LogEvent } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import type { Writes } from '../store/store.js';
import { Causes } from '../tracing.js';
import { doneThrough, guardOf, writtenBy, type Checkpoint, type CheckpointGuard } from './checkpoints.js';
import type { Consumer } from './consumer.js';
import { withTopics } from './topics.js';

const SCALE_RECOVERY = 1.01;
/** Far less than any one event or row takes. */
const LEAST_SCALE = 1e-9;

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
  private readonly inTurn = pLimit(1);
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

  /** Whether committed events have left work for further commits. */
  get isUnfinished(): boolean {
    return !!this.checkpoint.unfinishedAfter;
  }

  get hasWork(): boolean {
    return this.open.events > 0 || this.isUnfinished || !!this.consumer.background?.hasWork;
  }

  get isFull(): boolean {
    return this.fullness >= this.scale;
  }

  /** Takes some of the events from `from` on, and gives the index of the first that is left. */
  take(events: readonly LogEvent[], from: number): Promise<number> {
    return this.inTurn(async () => {
      const { reached, open } = this;
      while (from < events.length && (events[from] as LogEvent).position <= reached) from++;
      if (from === events.length || this.isFull) return from;
      await this.consumer.take(events, from, (event, isHandled) => {
        if (isHandled) open.causes.add(event.metadata);
        open.last = event;
        open.events++;
        from++;
        return !this.isFull;
      });
      return from;
    });
  }

  stage(): Promise<Staged> {
    return this.inTurn(async () => {
      const { open: batch, fullness, checkpoint, consumer, scale } = this;
      [this.staged, this.open] = [{ batch, fullness: batch.events > 0 ? fullness : scale }, new Batch()];
      const { writes, topics, isUnfinished, changes: own } = await consumer.stage(checkpoint, scale);
      const changes = {
        ...own,
        ...(batch.last && { position: batch.last.position, id: batch.last.id }),
        ...((batch.last || this.isUnfinished) && { movedAt: Date.now() }),
        ...(isUnfinished !== this.isUnfinished && { unfinishedAfter: isUnfinished ? doneThrough(checkpoint) : null }),
        ...writtenBy(consumer.code, checkpoint),
        topics: withTopics(checkpoint, topics),
      };
      return { guard: guardOf(checkpoint, changes), writes, batch };
    });
  }

  /** Resolves once a `stage` that was asked for has ended. */
  untilStaged(): Promise<void> {
    return this.inTurn(() => undefined);
  }

  committed({ guard }: Staged): void {
    this.consumer.committed();
    [this.checkpoint, this.staged] = [guard.value, undefined];
    this.scale = Math.min(this.scale * SCALE_RECOVERY, 1);
  }

  /** After the staged batch was refused as too large. Gives it, if it could hardly be smaller. */
  shrinkBatches(): { readonly last?: LogEvent } | undefined {
    const { batch, fullness = 1 } = this.staged ?? {};
    this.scale = Math.min(this.scale, fullness) / 2;
    return batch?.events === 1 || this.scale < LEAST_SCALE ? batch : undefined;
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
