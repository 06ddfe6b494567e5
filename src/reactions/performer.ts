import type { Activities } from '../activity.js';
import type { Troubles } from '../cluster/troubles.js';
import { hasCode, type IndexTableError, messageOf, withoutCredentials } from '../errors.js';
import { storedTypesOf } from '../events/define-events.js';
import type { LogEvent } from '../log/event-log.js';
import { traceReaction } from '../tracing.js';
import { Attempt, type Surroundings } from './attempt.js';
import type { Reaction } from './define-reaction.js';
import type { Ledger } from './ledger.js';
import { LONGEST_FAILURE, type QueueFailure } from './queue.js';
import { abilityToHandle, abilityToSend, isAbout } from './subjects.js';
import { timerIn } from './timer.js';

/** Ten attempts take about nine minutes. */
const BACKOFF = { firstMs: 250, factor: 2.5, longestMs: 300_000 };

/**
 * `cut-short`: the app closed during the try, which does not count against the event.
 * `notBefore`: another process's clock, or an index older than a restored log, called a timer due too soon.
 */
export type Outcome =
  | 'done'
  | 'cut-short'
  | { readonly notBefore: number }
  | { readonly failure: QueueFailure }
  | { readonly lacks: string };

export interface Circumstances extends Surroundings {
  readonly activities: Activities;
  readonly troubles: Troubles;
  readonly closing: AbortSignal;
  /** The time by which timers are due. */
  readonly now: () => number;
  /** In a test, nothing waits for real time. */
  readonly isHurried: boolean;
}

/** Makes one reaction's tries in this process, and judges what came of each. */
export class Performer {
  private readonly task: string;
  private readonly underWay = new Map<Attempt, Promise<void>>();

  constructor(
    readonly reaction: Reaction,
    private readonly circumstances: Circumstances,
  ) {
    this.task = `reading the events of reaction ${reaction.name}`;
  }

  get isClosing(): boolean {
    return this.circumstances.closing.aborted;
  }

  msUntilRetry(failure: QueueFailure | undefined): number {
    if (!failure?.retryAt || this.circumstances.isHurried) return 0;
    return Math.min(Math.max(failure.retryAt - Date.now(), 0), BACKOFF.longestMs);
  }

  msUntil(at: number): number {
    return Math.min(Math.max(at - this.circumstances.now(), 1), BACKOFF.longestMs);
  }

  /** Throws only if the log cannot be read. */
  async perform(event: LogEvent, ledger: Ledger): Promise<Outcome> {
    const { reaction, circumstances } = this;
    const timer = timerIn(event);
    if (timer) {
      // It was set before the reaction was dropped.
      if (event.position <= (ledger.header.start?.position ?? event.position)) return 'done';
      if (timer.at > circumstances.now()) return { notBefore: timer.at };
      if (!circumstances.sender.canFire(timer)) {
        return (await circumstances.sender.hasEnded(event, timer)) ? 'done' : { lacks: abilityToSend(timer.command) };
      }
    } else if (!reaction.subjects.some((subject) => isAbout(subject, event))) {
      const subscription = ledger.subscriptionOf(event);
      const isIgnored = !subscription || storedTypesOf(reaction.events).get(event.type) === 'ignored';
      return isIgnored ? 'done' : { lacks: abilityToHandle(subscription) };
    }
    return this.isClosing ? 'cut-short' : this.try(event, ledger.queues.get(event.stream)?.failure);
  }

  /** Shows in the status that a queue's events could not be read or, without an error, that they can again. */
  noteTrouble(error: unknown): void {
    if (error) this.circumstances.troubles.add(this.task, error);
    else this.circumstances.troubles.clear(this.task);
  }

  untilIdle(): Promise<unknown> {
    return Promise.allSettled(this.underWay.values());
  }

  endAll(reason: IndexTableError): void {
    for (const attempt of this.underWay.keys()) attempt.end(reason);
  }

  private async try(event: LogEvent, earlier: QueueFailure | undefined): Promise<Outcome> {
    const { reaction, circumstances } = this;
    const [attempt, startedAt] = [new Attempt(reaction, event, circumstances), performance.now()];
    const report = (outcome: 'ok' | 'failed' | 'parked', more?: { message: string }): void => {
      const ms = performance.now() - startedAt;
      circumstances.activities.report({
        type: 'reaction',
        reaction: reaction.name,
        outcome,
        ms,
        stream: event.stream,
        ...more,
      });
    };
    try {
      const running = traceReaction(reaction.name, event.metadata, () => attempt.run());
      this.underWay.set(attempt, running);
      await running;
    } catch (error) {
      if (this.isClosing && hasCode(error, 'closed')) return 'cut-short';
      const { revision } = event;
      const attempts = (earlier?.revision === revision ? earlier.attempts : 0) + 1;
      const message = withoutCredentials(messageOf(attempt.lastingFailure ?? error)).slice(0, LONGEST_FAILURE);
      const parks = attempts >= reaction.attempts || !!attempt.lastingFailure;
      report(parks ? 'parked' : 'failed', { message });
      return { failure: { revision, message, attempts, retryAt: parks ? null : Date.now() + backoffAfter(attempts) } };
    } finally {
      this.underWay.delete(attempt);
    }
    report('ok');
    return 'done';
  }
}

/** A little less at random, so that the streams which failed together do not all come back together. */
function backoffAfter(attempts: number): number {
  const ms = Math.min(BACKOFF.firstMs * BACKOFF.factor ** (attempts - 1), BACKOFF.longestMs);
  return Math.round(ms * (1 - Math.random() / 5));
}
