/** The release that brings each change. Releases count from 0. */
export const SINCE = {
  uniqueRule: 1,
  newIndex: 1,
  /** Writers ask for express transfers from here on, also in a release that cannot carry them out. */
  expressRequests: 1,
  /** A second version of an event, and a handler that changes with it but gives the same rows. */
  cents: 2,
  /** A new version of the clubs, so that an erasure meets generations which its process cannot fold. */
  newClubs: 2,
  rename: 3,
  /** A handler that gives other unique keys. */
  trim: 3,
  /** A new event type. */
  corrections: 4,
  /** A handler that gives other rows, under a new version. */
  newTrail: 4,
};

/** The releases that have each of the parts which come and go. */
export const HAVING = {
  computedIndex: [1, 3, 4],
  addedTotals: [2, 4],
  /** A reaction's handler, and the command of a timer that it sets. */
  expressTransfers: [1, 3, 4],
};

export const LAST_RELEASE = Math.max(...Object.values(SINCE));

/** The release of a run without deploys. */
export const STEADY_RELEASE = SINCE.uniqueRule;
