/** When a check against the whole log last began, and how long it took, in milliseconds. */
export type PastCheck = { readonly at: number; readonly ms: number };

const REST_PER_MS_OF_WORK = 100;

/**
 * A change to a helper function shows in no digest, but it does come with a restart. So each restart calls for one more
 * check against the log, as long as such checks take up no more than a hundredth of the time.
 */
export class Rechecks {
  private readonly startedAt = Date.now();

  /** A process that lives no longer than `afterMs` is a script, or is crashing. */
  constructor(readonly afterMs: number) {}

  isDue(last: PastCheck = { at: 0, ms: 0 }): boolean {
    const [now, { startedAt }] = [Date.now(), this];
    return now - startedAt >= this.afterMs && last.at < startedAt && now - last.at > last.ms * REST_PER_MS_OF_WORK;
  }
}
