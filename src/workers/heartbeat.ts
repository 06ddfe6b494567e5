import { LRUCache } from 'lru-cache';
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
  /** By process: its last beat that we saw, and by our own steady clock when it was made and when we last looked. */
  private readonly heard = new LRUCache<string, { beatAt: number; madeAt: number; lookedAt: number }>({ max: 10_000 });

  constructor(
    private readonly store: Store,
    private readonly self: () => Member,
  ) {}

  now(): number {
    return Math.round(performance.now() + this.clock.offset);
  }

  /** After an outage every heartbeat looks old, so a process that fell silent itself gives the others time. */
  isAlive(member: Member): boolean {
    return this.silenceOf(member) < LEASE_MS || this.wasSilent() || performance.now() < this.doubtUntil;
  }

  /** The store's clock may be set, so a beat counts as no later than when we first saw it, nor earlier than the look before. */
  silenceOf({ id, beatAt }: Member): number {
    const [last, now] = [this.heard.get(id), performance.now()];
    const claimed = now - Math.max(this.now() - beatAt, 0);
    const madeAt = last?.beatAt === beatAt ? last.madeAt : Math.max(claimed, last?.lookedAt ?? -Infinity);
    this.heard.set(id, { beatAt, madeAt, lookedAt: now });
    return now - madeAt;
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
