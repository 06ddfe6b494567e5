const HOUR = 3_600_000;

/** A reader looks at the catalog again in the background after this long. */
export const REFRESH_MS = 1_000;

/**
 * A reader starts no query on an older look than this. A dropped table reads as empty, so a query that ends later than
 * this checks that its generation remains.
 */
export const TRUST_MS = 5_000;

/** Above `TRUST_MS` plus the time for which a store retries a commit, as the switch is stamped before it lands. */
export const RETIRED_KEPT_MS = 60_000;

/** Another definition's generation goes once it has been unused for this long, and another has been used since. */
export const UNUSED_KEPT_MS = 24 * HOUR;

/** How often those who use a generation say so. */
export const MARK_USED_MS = HOUR;
