import { sharedCall } from '../async/shared-call.js';
import { CONTROL } from '../generations/shared-tables.js';
import { encodeKey } from '../keys/key-codec.js';
import { under } from '../keys/key-range.js';
import type { Store } from '../store/store.js';
import type { Member } from './member.js';

/** These sort last in the control table, so a scan that shows a process's work also shows the process. */
export const MEMBER_KEYS = under('process');

export const BEAT_MS = 1_000;
/** A process that has been silent this long loses its leases. */
export const LEASE_MS = 5_000;

const CLOCK_CHECK_MS = 30_000;

export function memberKey(id: string): string {
  return encodeKey('process', id);
}

/** Tells the other processes that this one is alive, and judges them by the store's clock. */
export class Heartbeat {
  private clock = { offset: Date.now() - performance.now(), checkedAt: -Infinity };
  private lastBeatAt: number | undefined;
  private doubtUntil = 0;

  constructor(
    private readonly store: Store,
    private readonly self: () => Member,
  ) {}

  now(): number {
    return Math.round(performance.now() + this.clock.offset);
  }

  /** After an outage every heartbeat looks old, so a process that fell silent itself gives the others time. */
  isAlive(member: Member): boolean {
    const silence = this.now() - member.beatAt;
    return silence < LEASE_MS || this.wasSilent() || performance.now() < this.doubtUntil;
  }

  readonly beat = sharedCall(async (): Promise<void> => {
    await this.checkClock();
    const member = this.self();
    await this.store.commit({ writes: [{ table: CONTROL, updates: [{ key: memberKey(member.id), value: member }] }] });
    if (this.wasSilent()) this.doubtUntil = performance.now() + 2 * BEAT_MS;
    this.lastBeatAt = performance.now();
  });

  async checkClock(): Promise<void> {
    if (performance.now() < this.clock.checkedAt + CLOCK_CHECK_MS && !this.wasSilent()) return;
    const askedAt = performance.now();
    const storeTime = await this.store.now();
    const answeredAt = performance.now();
    // A slow answer says little about the time.
    if (answeredAt - askedAt < BEAT_MS) this.clock = { offset: storeTime - answeredAt, checkedAt: answeredAt };
  }

  private wasSilent(): boolean {
    return this.lastBeatAt !== undefined && performance.now() - this.lastBeatAt > LEASE_MS - BEAT_MS;
  }
}
