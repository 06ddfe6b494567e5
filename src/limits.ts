const MiB = 1024 * 1024;

/** Input past one of these is refused. docs/reference/limits.md lists them for users. */
export const limits = {
  /** One event's data and metadata, as JSON. */
  eventBytes: 1 * MiB,
  /** All the events of one command. */
  commandBytes: 8 * MiB,
  /** A stream's name, an event's type, a row's id or an idempotency key, in UTF-16 code units. */
  nameLength: 1024,
  rowBytes: 1 * MiB,
  /** All the copies of one row in its entries. */
  copiedBytesPerRow: 32 * MiB,
  /** In all its indexes, totals and joins. */
  entriesPerRow: 10_000,
  /** The values that one index or table of totals may visit in a row, as it combines the row's arrays. */
  combinationsPerRow: 1_000_000,
  /** In one `where`. */
  conditions: 64,
  valuesPerCondition: 10_000,
  /** A page with a filter ends early, with a cursor, once it has read this many. */
  entriesPerFilteredPage: 10_000,
  nesting: 64,
  pageSize: 10_000,
  /** A page that has passed this ends early, with a cursor. */
  pageBytes: 32 * MiB,
  liveQueries: 1_000,
  queuedCommands: 50_000,
  partitions: 256,
  /** Reactions in a row, each to an event that the one before it caused. */
  reactionDepth: 100,
  /** The streams that one reaction has parked or is still at work on. With this many, it takes no further events. */
  unfinishedStreams: 100_000,
  /** The streams of one call of `erase`. */
  erasedStreams: 100_000,
  /** What one redaction may add to a stream's events in all, as their pages must still fit the store. */
  redactionGrowthBytes: 4 * MiB,
  /** An HTTP request's body. */
  bodyBytes: 1 * MiB,
  /** The JSON values in that body, objects and arrays among them. A schema keeps a complaint about each wrong one. */
  bodyValues: 20_000,
  /** The longest `timeout` of a lookup or a command over HTTP. */
  httpWaitMs: 60_000,
} as const;
