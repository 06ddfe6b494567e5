const HOUR = 3_600_000;

/** A reader looks at the catalog again in the background after this long. */
export const REFRESH_MS = 1_000;

/** A reader starts no query on an older look than this. */
export const TRUST_MS = 5_000;

/** A dropped table reads as empty, so a query that ends this long after that look checks that its generation remains. */
export const RECHECK_MS = 15_000;

/** Above `RECHECK_MS` plus the time for which a store retries a commit, as the switch is stamped before it lands. */
export const RETIRED_KEPT_MS = 60_000;

/** Another definition's generation goes once a newer one serves and it has been unused for this long. */
export const UNUSED_KEPT_MS = 24 * HOUR;

/** How often those who use a generation say so. */
export const MARK_USED_MS = HOUR;
