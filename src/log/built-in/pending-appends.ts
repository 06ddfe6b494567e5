import { IndexTableError, messageOf } from '../../errors.js';
import type { Appended, LogEvent, StreamAppend } from '../event-log.js';
import { bytesOf, isAsExpected, isPassed, type Append } from './lay-out-page.js';
import type { Offerer } from './offerer.js';
import type { OfferedAppend } from './offers.js';
import type { LogPage } from './pages.js';

export const PAGE_LIMITS = { items: 1_000, weight: 1024 * 1024 };
const DEADLINE_MS = 30_000;

/** A call of `append` that has no outcome yet. */
export interface Pending extends Append {
  readonly resolve: (outcome: Appended | 'conflict') => void;
  readonly reject: (error: unknown) => void;
  /** Set for as long as another writer may carry it. */
  offered?: OfferedAppend;
  /** When it entered the group, by `performance.now`. */
  since?: number;
}

/** This process's appends, in order. The first, as many as fit a page, are the group that is being worked on. */
export class PendingAppends {
  readonly group = new Set<Pending>();
  /** Since when the group has waited without any outcome, by `performance.now`. */
  progressAt = 0;
  private readonly queue: Pending[] = [];

  constructor(private readonly offerer: Offerer) {}

  get size(): number {
    return this.group.size + this.queue.length;
  }

  get hasOffered(): boolean {
    return [...this.group].some(({ offered }) => offered);
  }

  add(parts: readonly StreamAppend[]): Promise<Appended | 'conflict'> {
    return new Promise((resolve, reject) => this.queue.push({ parts, resolve, reject }));
  }

  fillGroup(): void {
    const { group, queue } = this;
    const now = performance.now();
    if (group.size === 0) this.progressAt = now;
    let [bytes, taken] = [[...group].reduce((sum, each) => sum + bytesOf(each), 0), 0];
    for (const next of queue) {
      bytes += bytesOf(next);
      if (group.size > 0 && (bytes > PAGE_LIMITS.weight || group.size === PAGE_LIMITS.items)) break;
      next.since = now;
      group.add(next);
      taken++;
    }
    queue.splice(0, taken);
  }

  /** Answers the offered appends that a page has taken or refused. */
  collect(): void {
    for (const pending of this.group) {
      const outcome = pending.offered && this.offerer.outcomeOf(pending.offered);
      if (outcome instanceof IndexTableError) this.refuse(pending, outcome);
      else if (outcome) this.landed(pending, outcome.page, outcome.last);
    }
  }

  /**
   * Answers the appends that can no longer land, given the revisions at the tail's end, and gives those.
   * One that expects too high a revision waits for a tail that is known to be current, and for the appends before it.
   */
  conflicts(revisions: ReadonlyMap<string, number>, isCurrent: boolean): Pending[] {
    const [lost, awaited]: [Pending[], Set<string>] = [[], new Set()];
    for (const pending of this.group) {
      if (pending.offered && !isAsExpected(pending.offered.parts, revisions)) this.takeBack(pending);
      const { parts } = pending;
      const mayYetLand = isAsExpected(parts, revisions) || (!isPassed(parts, revisions) && !isDecided(parts));
      if (mayYetLand) for (const { stream } of parts) awaited.add(stream);
      else lost.push(pending);
    }
    for (const pending of lost) this.remove(pending).resolve('conflict');
    return lost;

    function isDecided(parts: readonly StreamAppend[]): boolean {
      return isCurrent && !parts.some(({ stream }) => awaited.has(stream));
    }
  }

  landed(pending: Pending, page: LogPage, last: number): void {
    const end = last - page.first + 1;
    const { position, revision } = page.events[end - 1] as LogEvent;
    const events = page.events.slice(end - (pending.parts.at(-1)?.events.length ?? 0), end);
    this.remove(pending).resolve({ position, revision, events });
  }

  /** For an append that is certain not to land. */
  refuse(pending: Pending, error: unknown): void {
    this.remove(pending).reject(error);
  }

  /** Gives up on appends. One that is on offer may yet land. */
  fail(failed: Iterable<Pending>, cause: unknown): void {
    const message = `The events were offered to another writer, which may yet append them. ${messageOf(cause)}`;
    for (const pending of [...failed]) {
      this.refuse(pending, pending.offered ? new IndexTableError('outcome-unknown', message, { cause }) : cause);
    }
  }

  failOverdue(): void {
    const overdue = [...this.group].filter(({ since = 0 }) => performance.now() > since + DEADLINE_MS);
    if (overdue.length > 0) this.fail(overdue, new IndexTableError('unavailable', 'Other writers kept the log busy'));
  }

  private remove(pending: Pending): Pending {
    this.takeBack(pending);
    this.group.delete(pending);
    this.progressAt = performance.now();
    return pending;
  }

  private takeBack(pending: Pending): void {
    if (pending.offered) this.offerer.forget(pending.offered);
    pending.offered = undefined;
  }
}
