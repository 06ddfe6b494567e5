import { BLANK } from '../log/amendments/amendment.js';
import type { EventLog, Handled, LogEvent } from '../log/event-log.js';
import { EventBuffers } from './event-buffers.js';
import type { LedgerWriter } from './ledger-writer.js';
import type { Outcome, Performer } from './performer.js';
import { holds, isParked, withAdded, withHandled, type Queue, type QueueFailure } from './queue.js';
import { streamsOfTimer, TIMER_SET, timerIn } from './timer.js';

/** A worker that cannot report may have lost its lease, and what it does meanwhile would be done again. */
const UNREPORTED_MS = 3_000;
const READ_AGAIN_MS = 1_000;

/** Works off a reaction's queues: each in order, several side by side, and none while it waits for another try. */
export class Scheduler {
  /** What this process lacks for the queues that it has had to leave. */
  readonly lacking = new Set<string>();
  /** It starts nothing once this has aborted. */
  signal = AbortSignal.abort();
  private readonly buffers: EventBuffers;
  /** The streams that wait for a turn, in the order of their coming. */
  private readonly ready = new Set<string>();
  private readonly running = new Map<string, Promise<void>>();
  private readonly resting = new Map<string, NodeJS.Timeout>();

  constructor(
    private readonly log: EventLog,
    private readonly writer: LedgerWriter,
    private readonly performer: Performer,
    /** Called after each turn. */
    private readonly onChange: () => void,
  ) {
    this.buffers = new EventBuffers(log, writer.ledger);
    for (const stream of writer.ledger.queues.keys()) this.plan(stream);
  }

  get readyCount(): number {
    return this.ready.size;
  }

  add(event: LogEvent, arrival: Exclude<Handled, 'done'>): void {
    const { stream, revision } = event;
    const before = this.writer.ledger.queues.get(stream);
    if (!before && arrival !== 'due') {
      const failure = { revision, message: arrival.parked, attempts: 0, retryAt: null };
      return this.writer.set(stream, { ...withAdded(before, event), failure: withAbout(failure, event) });
    }
    if (!before?.failure && !before?.lacks) this.buffers.offer(event);
    this.writer.set(stream, withAdded(before, event));
    if (!before) this.plan(stream);
  }

  /** Queues a due timer by its stream alone. */
  addTimer(stream: string): void {
    if (this.writer.ledger.queues.has(stream)) return;
    this.writer.set(stream, withAdded(undefined, { type: TIMER_SET, revision: 0 }));
    this.plan(stream);
  }

  /** For a queue that something else has changed. */
  reconsider(stream: string): void {
    clearTimeout(this.resting.get(stream));
    this.resting.delete(stream);
    this.ready.delete(stream);
    this.buffers.forget(stream);
    this.plan(stream);
  }

  /** Starts as many turns as it may. */
  pump(): void {
    const { writer, running, performer } = this;
    const isHeld = writer.isOvertaken || writer.ledger.header.isImporting || writer.unreportedMs > UNREPORTED_MS;
    if (isHeld || writer.fullness >= 1 || this.signal.aborted || performer.isClosing) return;
    for (const stream of this.ready) {
      if (running.size >= performer.reaction.concurrency) return;
      this.ready.delete(stream);
      const turn = this.takeTurn(stream).then((pauseMs) => {
        running.delete(stream);
        this.plan(stream, pauseMs);
        this.pump();
        this.onChange();
      });
      running.set(stream, turn);
    }
  }

  async untilIdle(): Promise<void> {
    await Promise.all(this.running.values());
  }

  stop(): void {
    for (const timer of this.resting.values()) clearTimeout(timer);
  }

  private plan(stream: string, pauseMs = 0): void {
    const queue = this.writer.ledger.queues.get(stream);
    if (!queue || isParked(queue) || this.running.has(stream) || pauseMs === Infinity) return;
    const waitMs = Math.max(pauseMs, this.performer.msUntilRetry(queue.failure));
    if (waitMs === 0) return void this.ready.add(stream);
    const wake = (): void => {
      this.resting.delete(stream);
      this.ready.add(stream);
      this.pump();
    };
    this.resting.set(stream, setTimeout(wake, waitMs).unref());
  }

  /** Gives how long the stream's next turn must wait, apart from a failure's backoff. It never throws. */
  private async takeTurn(stream: string): Promise<number> {
    const { queues } = this.writer.ledger;
    const before = queues.get(stream);
    try {
      const buffered = this.buffers.first(stream) ?? (await this.buffers.fill(stream));
      const amended = buffered && this.log.amendments.amend(buffered);
      const event = amended?.type === BLANK ? undefined : amended;
      this.performer.noteTrouble(undefined);
      // The stream was deleted or cut short, unless the queue has changed during the read.
      if (!event && queues.get(stream) === before) this.writer.set(stream, undefined);
      if (!event || !this.isQueued(event)) return (this.buffers.forget(stream), 0);
      const outcome = await this.performer.perform(event, this.writer.ledger);
      // A failure's message may quote what was erased or redacted during the try.
      const isOutdated = outcome !== 'done' && this.log.amendments.amend(event) !== event;
      return this.isQueued(event) && !isOutdated ? this.note(event, outcome) : 0;
    } catch (error) {
      this.performer.noteTrouble(error);
      return READ_AGAIN_MS;
    }
  }

  private isQueued(event: LogEvent): boolean {
    const queue = this.writer.ledger.queues.get(event.stream);
    return !!queue && holds(queue, event);
  }

  private note(event: LogEvent, outcome: Outcome): number {
    const { stream } = event;
    const queue = this.writer.ledger.queues.get(stream) as Queue;
    if (outcome === 'done') {
      this.buffers.remove(event);
      this.writer.set(stream, withHandled(queue, event));
      return 0;
    }
    this.buffers.forget(stream);
    if (outcome === 'cut-short') return 0;
    if ('notBefore' in outcome) return this.performer.msUntil(outcome.notBefore);
    if ('failure' in outcome) {
      this.writer.set(stream, { ...queue, lacks: undefined, failure: withAbout(outcome.failure, event) });
      return 0;
    }
    this.lacking.add(outcome.lacks);
    if (queue.lacks !== outcome.lacks) this.writer.set(stream, { ...queue, ...outcome });
    return Infinity;
  }
}

function withAbout(failure: QueueFailure, event: LogEvent): QueueFailure {
  const timer = timerIn(event);
  return timer ? { ...failure, about: streamsOfTimer(timer) } : failure;
}
