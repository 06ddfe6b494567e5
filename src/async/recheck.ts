/** When a check against the whole log last began, and how long it took, in milliseconds. */
export type PastCheck = { readonly at: number; readonly ms: number };

/** A process that lives no longer than this is a script, or is crashing. */
export const RECHECK_UPTIME_MS = 60_000;
const REST_PER_MS_OF_WORK = 100;

/**
 * A change to a helper function shows in no digest, but it does come with a restart. So each restart calls for one more
 * check against the log, as long as such checks take up no more than a hundredth of the time.
 */
export function isRecheckDue(last: PastCheck, startedAt: number, now: number): boolean {
  return last.at < startedAt && now - last.at > last.ms * REST_PER_MS_OF_WORK;
}
