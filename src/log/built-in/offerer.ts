import { randomBytes } from 'node:crypto';
import { Alarm } from '../../async/alarm.js';
import { Deadline } from '../../async/deadline.js';
import { IndexTableError } from '../../errors.js';
import type { Store } from '../../store/store.js';
import type { StoreClock } from '../../store/store-clock.js';
import type { StreamAppend } from '../event-log.js';
import { withRevisions, type LogEnd } from './lay-out-page.js';
import { OFFERS, refusalsOf, type Offer, type OfferedAppend, type Refusal } from './offers.js';
import type { LogPage } from './pages.js';
import type { Tail } from './tail.js';

/** A writer's patience is this, and some of its own round trips. */
const PATIENCE = { ms: 15, roundTrips: 5, longestMs: 1_000 };
/** The first look at an offer's outcome moves by these factors, and settles where two in five find it carried. */
const LOOK = { sooner: 0.97, later: 1.05 };
const WITHDRAW_MS = 100;

/** Posts this writer's appends for another to carry, and hears what becomes of them. */
export class Offerer {
  readonly self = randomBytes(9).toString('base64url');
  readonly refusals = refusalsOf(this.self);
  /** By id: the appends that are on offer, each with its outcome once a page has given one. */
  private readonly outcomes = new Map<string, { page: LogPage; last: number } | IndexTableError | undefined>();
  private readonly withdrawal = new Deadline(() => void this.withdraw());
  private withdrawing: Promise<unknown> | undefined;
  private isPosted = false;
  private serial = 0;
  private roundTripMs = 0;
  /** How long after it is posted an offer has most likely been carried. */
  private carryMs = 1;
  private looks = 0;

  constructor(
    private readonly store: Store,
    private readonly clock: StoreClock,
    private readonly tail: Tail,
  ) {
    tail.grew.subscribe((page) => this.outcomes.size > 0 && this.hear(page));
  }

  get patience(): number {
    return Math.min(
      Math.ceil(PATIENCE.ms + PATIENCE.roundTrips * this.roundTripMs + 2 * this.carryMs),
      PATIENCE.longestMs,
    );
  }

  /** Ties parts to the revisions that they find at the tail's end. From here on, their outcome is listened for. */
  prepare(parts: readonly StreamAppend[], revisions: ReadonlyMap<string, number>): OfferedAppend {
    const id = `${this.self}${(this.serial++).toString(36)}`;
    this.outcomes.set(id, undefined);
    this.tail.readsEveryPage = true;
    return { id, parts: withRevisions([{ stream: this.refusals, expected: 'any', events: [] }, ...parts], revisions) };
  }

  /** Each append must expect the revisions at that end of the log. */
  async post(
    appends: readonly OfferedAppend[],
    { end, lastPage }: LogEnd,
    inline: string | null,
    extraMs = 0,
  ): Promise<void> {
    const offer = {
      serial: this.serial++,
      end,
      token: lastPage?.token ?? null,
      inline,
      patience: this.patience + extraMs,
    };
    [this.isPosted, this.looks] = [true, 0];
    await Promise.all([this.clock.synchronise(), this.withdrawing]);
    const value: Offer = { ...offer, madeAt: this.clock.now(), appends: JSON.stringify(appends) };
    await this.timed(this.store.commit({ writes: [{ table: OFFERS, updates: [{ key: this.self, value }] }] }));
  }

  /** Reads the log once the offer has most likely been carried, and soon again each time that it has not. */
  async look(): Promise<void> {
    const looksBefore = this.looks++;
    const [{ end }, alarm] = [this.tail, new Alarm(this.tail.grew)];
    await alarm.sleep(looksBefore === 0 ? this.carryMs : 1 + this.carryMs / 4);
    alarm.stop();
    // Another part of this process may have read the log meanwhile.
    if (this.tail.end === end) await this.tail.sync();
    if (looksBefore > 1) return;
    const carryMs = this.carryMs * (looksBefore === 0 ? LOOK.sooner : LOOK.later);
    this.carryMs = Math.min(Math.max(carryMs, 1), PATIENCE.longestMs / 4);
  }

  outcomeOf({ id }: OfferedAppend): { page: LogPage; last: number } | IndexTableError | undefined {
    return this.outcomes.get(id);
  }

  forget({ id }: OfferedAppend): void {
    this.outcomes.delete(id);
    if (this.outcomes.size > 0) return;
    this.tail.readsEveryPage = false;
    this.withdrawal.within(WITHDRAW_MS);
  }

  /** Learns from a write how far away the store is. */
  async timed<Result>(write: Promise<Result>): Promise<Result> {
    const startedAt = performance.now();
    const result = await write;
    const ms = performance.now() - startedAt;
    this.roundTripMs += (ms - this.roundTripMs) / (this.roundTripMs === 0 ? 1 : 8);
    return result;
  }

  async close(): Promise<void> {
    this.withdrawal.now();
    await this.withdrawing;
  }

  private hear(page: LogPage): void {
    const carried = page.carried?.includes(this.self) ? (JSON.parse(page.carried) as [string, number][]) : [];
    for (const [id, last] of carried) if (this.outcomes.has(id)) this.outcomes.set(id, { page, last });
    for (const { stream, data } of page.events) {
      if (stream !== this.refusals) continue;
      const { id, code, message, details } = data as Refusal;
      if (this.outcomes.has(id)) this.outcomes.set(id, new IndexTableError(code, message, { details }));
    }
  }

  /** An offer that is left over does no harm, but carriers would keep reading it. */
  private withdraw(): void {
    if (!this.isPosted || this.outcomes.size > 0) return;
    this.isPosted = false;
    this.withdrawing = this.store.commit({ writes: [{ table: OFFERS, deletes: [this.self] }] }).catch(() => undefined);
  }
}
