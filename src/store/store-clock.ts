import type { Store } from './store.js';

const CHECK_MS = 30_000;
/** An answer that takes longer says little about the time. */
const SLOW_ANSWER_MS = 1_000;

/** The store's clock, which all of its processes share. Between two readings it runs on by this process's own. */
export class StoreClock {
  private offset = Date.now() - performance.now();
  private checkedAt = -Infinity;

  constructor(private readonly store: Pick<Store, 'now'>) {}

  now(): number {
    return Math.round(performance.now() + this.offset);
  }

  /** Asks the store for the time, if that is due. */
  async synchronise(isDue = false): Promise<void> {
    if (!isDue && performance.now() < this.checkedAt + CHECK_MS) return;
    const askedAt = performance.now();
    const storeTime = await this.store.now();
    const answeredAt = performance.now();
    if (answeredAt - askedAt < SLOW_ANSWER_MS) [this.offset, this.checkedAt] = [storeTime - answeredAt, answeredAt];
  }
}
