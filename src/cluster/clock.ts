import { LRUCache } from 'lru-cache';
import { StoreClock } from '../store/store-clock.js';
import type { Member } from './member.js';

export const BEAT_MS = 1_000;
/** A process that has been silent this long loses its leases. */
export const LEASE_MS = 5_000;

/** Time as the processes of one store share it: the store's clock, and how long each has been silent. */
export class Clock extends StoreClock {
  private lastBeatAt: number | undefined;
  private doubtUntil = 0;
  /** By process: its last heartbeat that we saw. The times are by this process's monotonic clock. */
  private readonly heard = new LRUCache<string, { beatAt: number; madeAt: number; lookedAt: number }>({ max: 10_000 });

  override synchronise(): Promise<void> {
    return super.synchronise(this.wasSilent());
  }

  onOwnBeat(): void {
    if (this.wasSilent()) this.doubtUntil = performance.now() + 2 * BEAT_MS;
    this.lastBeatAt = performance.now();
  }

  /** This process stops its heartbeat on purpose, so the silence that follows is no sign of an outage. */
  onRest(): void {
    this.lastBeatAt = undefined;
  }

  /** After an outage every heartbeat looks old, so a process that fell silent itself gives the others time. */
  isAlive(member: Member): boolean {
    return this.silenceOf(member) < LEASE_MS || this.wasSilent() || performance.now() < this.doubtUntil;
  }

  /** The store's clock can jump, so a heartbeat is dated between the scan that showed it and the scan before. */
  silenceOf({ id, beatAt }: Member): number {
    const [last, now] = [this.heard.get(id), performance.now()];
    const claimed = now - Math.max(this.now() - beatAt, 0);
    const madeAt = last?.beatAt === beatAt ? last.madeAt : Math.max(claimed, last?.lookedAt ?? -Infinity);
    this.heard.set(id, { beatAt, madeAt, lookedAt: now });
    return now - madeAt;
  }

  private wasSilent(): boolean {
    return this.lastBeatAt !== undefined && performance.now() - this.lastBeatAt > LEASE_MS - BEAT_MS;
  }
}
