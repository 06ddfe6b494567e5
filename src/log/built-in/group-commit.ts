import { randomInt } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { merge, Subject } from 'rxjs';
import { Alarm } from '../../async/alarm.js';
import { chunks } from '../../store/chunks.js';
import type { Store } from '../../store/store.js';
import { StoreClock } from '../../store/store-clock.js';
import type { Appended, StreamAppend } from '../event-log.js';
import { Carrier, type Carried } from './carrier.js';
import { bytesOf, isAsExpected, isPassed, streamsOf, type Append, type LogEnd } from './lay-out-page.js';
import { Offerer } from './offerer.js';
import { refusalOf, type OfferedAppend } from './offers.js';
import type { PageWriter } from './page-writer.js';
import { PAGE_LIMITS, PendingAppends, type Pending } from './pending-appends.js';
import { Precedence } from './precedence.js';
import type { StreamCopier } from './stream-copier.js';
import type { StreamTable } from './stream-table.js';
import type { Tail } from './tail.js';

/** A writer whose tail was merely stale loses once. One that loses this often in a row has a busy rival. */
const LOSSES_BEFORE_OFFERING = 3;
/** Once an append is on offer, every later page must be read. So an offer starts from a tail no older than this. */
const FRESH_TAIL_MS = 1_000;
const POLL_MS = 1;
/** For a larger append a writer asks the others to pause, for longer the larger it is, and then writes it itself. */
const LARGEST_OFFER = { bytes: 2 * 1024 * 1024, bytesPerMs: 50_000 };

/** An append as it goes into a page: this process's, another's, or the refusal of either. */
interface Candidate extends Append {
  readonly writer: string;
  readonly own?: Pending;
  readonly offered?: OfferedAppend;
}

/**
 * Gets this process's appends into the log, a group at a time. It writes the next page itself, with whatever others
 * have offered, for as long as it wins. Once it keeps losing it offers, for as long as the winner carries its offers.
 */
export class GroupCommit {
  private readonly offerer: Offerer;
  private readonly carrier: Carrier;
  private readonly pending: PendingAppends;
  private readonly precedence = new Precedence();
  private readonly arrivals = new Subject<void>();
  private losses = 0;
  /** Whether the offer in the store has every append that is on offer. */
  private hasPosted = false;
  private isClosing = false;
  private draining: Promise<void> | undefined;

  constructor(
    store: Store,
    private readonly tail: Tail,
    private readonly streams: StreamTable,
    private readonly copier: StreamCopier,
    private readonly writer: PageWriter,
  ) {
    const clock = new StoreClock(store);
    this.offerer = new Offerer(store, clock, tail);
    this.carrier = new Carrier(this.offerer.self, store, clock, tail);
    this.pending = new PendingAppends(this.offerer);
  }

  append(parts: readonly StreamAppend[]): Promise<Appended | 'conflict'> {
    const outcome = this.pending.add(parts);
    if (this.draining) this.arrivals.next();
    else this.draining = this.drain();
    return outcome;
  }

  async close(): Promise<void> {
    this.isClosing = true;
    await this.draining;
    await this.offerer.close();
  }

  private get inline(): string {
    return this.writer.inline?.signature ?? '';
  }

  /** Whether others count on this writer to go on, even without appends of its own. */
  private get isCarrying(): boolean {
    return performance.now() < this.carrier.lastOfferAt + this.offerer.patience / 2;
  }

  private async drain(): Promise<void> {
    const { pending, carrier } = this;
    // Each wait lets the callers that were just answered join the next group.
    for (await setImmediate(); pending.size > 0 || (this.isCarrying && !this.isClosing); await setImmediate()) {
      try {
        this.tail.throwIfMismatched();
        await (this.losses < LOSSES_BEFORE_OFFERING ? this.write() : this.offer());
        pending.collect();
        pending.failOverdue();
      } catch (error) {
        pending.collect();
        if (pending.group.size === 0) pending.fillGroup();
        pending.fail(pending.group, error);
        carrier.dropAll();
      }
    }
    this.draining = undefined;
  }

  private async write(): Promise<void> {
    const { pending, carrier, precedence, offerer } = this;
    const ownReads = carrier.isAttentive && this.streams.afterReads();
    await Promise.all([this.copier.keepUp(), carrier.lookIfDue(this.inline), ownReads]);
    if (performance.now() < carrier.yieldsUntil) return this.rest();
    const carried = carrier.appends;
    const at = await this.review(carried);
    if (!at) return;
    let candidates = this.candidates(carried, at.revisions);
    while (candidates.some(({ parts }) => isAsExpected(parts, at.revisions))) {
      const tried = await offerer.timed(this.writer.write(candidates, at));
      if (tried === 'lost') return this.afterLoss(at.end);
      if ('page' in tried) {
        this.losses = 0;
        this.copier.afterWriting(tried.page);
        for (const [{ own, offered, writer, parts }, last] of tried.accepted) {
          if (own && !offered) pending.landed(own, tried.page, last);
          if (offered && !own) carrier.drop(writer, offered);
          for (const { stream } of parts) precedence.won(stream, writer);
        }
        return;
      }
      const { culprit, error } = tried;
      if (culprit.own && !culprit.offered) pending.refuse(culprit.own, error);
      const refusal = culprit.offered ? [{ ...culprit, id: undefined, ...refusalOf(culprit.offered, error) }] : [];
      candidates = candidates.flatMap((each) => (each === culprit ? refusal : each));
    }
    await this.rest();
  }

  /** As many appends as fit a page, but for those on a stream that is kept for another writer. */
  private candidates(carried: readonly Carried[], revisions: ReadonlyMap<string, number>): Candidate[] {
    const { precedence, offerer } = this;
    const others: Candidate[] = [];
    for (const offered of carried) {
      const { id, parts, writer, patience } = offered;
      if (isAsExpected(parts, revisions)) others.push({ id, parts, writer, offered });
      else {
        this.carrier.drop(writer, offered);
        this.lost(parts.slice(1), revisions, writer, patience);
      }
    }
    const own = [...this.pending.group].map((each): Candidate => {
      const { offered } = each;
      return { id: offered?.id, parts: (offered ?? each).parts, writer: offerer.self, own: each, offered };
    });
    const allowed = [...own, ...others].filter(({ parts, writer }) =>
      parts.every(({ stream }) => precedence.allows(stream, writer)),
    );
    if (others.length === 0) return allowed;
    // Where they do not all fit, each writer is first as often as any other.
    const first = allowed[randomInt(allowed.length || 1)]?.writer;
    const start = allowed.findIndex(({ writer }) => writer === first);
    const inTurn = [...allowed.slice(start), ...allowed.slice(0, start)];
    const [page] = chunks(inTurn, { items: Infinity, weight: 2 * PAGE_LIMITS.weight }, (each) => [each, bytesOf(each)]);
    return page?.outputs ?? [];
  }

  private async offer(): Promise<void> {
    const { pending, offerer, tail } = this;
    if (performance.now() > tail.currentAt + FRESH_TAIL_MS) await tail.sync();
    if (!pending.hasOffered) await this.streams.afterReads();
    const at = await this.review([]);
    if (!at || pending.group.size === 0) return;
    if (this.hasPosted && performance.now() > pending.progressAt + offerer.patience) {
      [this.losses, this.hasPosted] = [LOSSES_BEFORE_OFFERING - 1, false];
      return this.carrier.beAttentive();
    }
    const bytes = [...pending.group].reduce((sum, each) => sum + bytesOf(each), 0);
    const isTooLarge = bytes > LARGEST_OFFER.bytes;
    // An append waits for earlier ones on its streams, whose outcome decides what it will find.
    const taken = new Set<string>();
    for (const each of pending.group) {
      const isFree = !each.parts.some(({ stream }) => taken.has(stream));
      for (const { stream, events } of each.parts) if (events.length > 0) taken.add(stream);
      if (each.offered || isTooLarge || !isFree || !isAsExpected(each.parts, at.revisions)) continue;
      each.offered = offerer.prepare(each.parts, at.revisions);
      this.hasPosted = false;
    }
    if (!this.hasPosted) {
      const offered = [...pending.group].flatMap((each) => each.offered ?? []);
      await offerer.post(offered, at, isTooLarge ? null : this.inline, Math.floor(bytes / LARGEST_OFFER.bytesPerMs));
      this.hasPosted = true;
    }
    await offerer.look();
  }

  /** Answers the appends that the tail decides, and gives its end. Nothing, if that has moved meanwhile. */
  private async review(carried: readonly Carried[]): Promise<LogEnd | undefined> {
    const { pending, tail, offerer } = this;
    pending.fillGroup();
    const { end, lastPage, copiedThrough } = tail;
    const own = [...pending.group];
    const streams = streamsOf([...own, ...carried]);
    if (this.losses >= LOSSES_BEFORE_OFFERING || pending.hasOffered) streams.add(offerer.refusals);
    const revisions = await this.streams.revisionsOf(streams);
    const mayBeStale = own.some(({ parts }) => !isAsExpected(parts, revisions) && !isPassed(parts, revisions));
    if (mayBeStale) await tail.sync();
    if (tail.end > end) return undefined;
    pending.collect();
    for (const { parts } of pending.conflicts(revisions, mayBeStale)) {
      if (this.carrier.isAttentive) this.lost(parts, revisions, offerer.self, offerer.patience);
    }
    return { end, lastPage, copiedThrough, revisions };
  }

  private lost(
    parts: readonly StreamAppend[],
    revisions: ReadonlyMap<string, number>,
    writer: string,
    ms: number,
  ): void {
    for (const part of parts) if (isPassed([part], revisions)) this.precedence.lost(part.stream, writer, ms);
  }

  private async afterLoss(end: number): Promise<void> {
    const { tail, carrier, isCarrying } = this;
    await tail.sync();
    // With no page in its place, it was refused for an inline projection's sake, or for want of the page before it.
    if (tail.end === end) return tail.confirm();
    // Two carriers would only race each other.
    this.losses = isCarrying ? LOSSES_BEFORE_OFFERING : this.losses + 1;
    this.pending.progressAt = performance.now();
    carrier.dropAll();
  }

  private async rest(): Promise<void> {
    const alarm = new Alarm(merge(this.arrivals, this.tail.grew));
    await alarm.sleep(POLL_MS);
    alarm.stop();
  }
}
