import type { Commit } from '../store/store.js';
import type { Amendments } from './amendments/amendments.js';
import type { Purger } from './amendments/purger.js';
import type { Bookmark, LogEvent, StreamAppend } from './log-event.js';
import type { Position } from './position.js';

export * from './log-event.js';

/** Where the last event of an append landed. */
export interface Appended {
  readonly position: Position;
  readonly revision: number;
  /** The last part's events as stored, where the log can tell without reading them. */
  readonly events?: readonly LogEvent[];
}

export interface StreamRead {
  /** The first revision to give. */
  readonly from?: number;
  /** The read may miss other processes' latest events, if that saves a round trip. */
  readonly allowStale?: boolean;
}

/** The events of some categories from the start of the log up to a position, in order. */
export interface Skimmed {
  readonly through: Position;
  readonly batches: AsyncIterable<readonly LogEvent[]>;
}

/** What a log is given to check itself. */
export interface LogInspection {
  readonly repair: boolean;
  readonly found: (fault: string, isRepaired?: boolean) => void;
  /** Awaited between reads. It throws once the check is cancelled. */
  readonly pace: () => Promise<void>;
}

/** What commits in the same transaction as appended events: inline projections. */
export interface InlineWriter {
  /** The same for two writers that would make the same of any events. */
  readonly signature: string;
  /**
   * The writes that go with some events, which come just after a position.
   * Throws `handler-failed` or `invalid-event`, with a `position` among its details, to refuse that event's append.
   * Throws `too-large`, where the events can be split, to ask for that.
   */
  prepare(after: Position, events: readonly LogEvent[], canSplit: boolean): Promise<Commit>;
  /** Says whether what was last prepared is now stored. If not, it may have been stale. */
  finish(isCommitted: boolean): void;
}

/**
 * The ordered events: the only truth.
 *
 * Reads give non-empty batches, in order, and read only a bounded way ahead of their consumer. Leaving a loop early
 * frees what it held. Every call has a deadline, and fails only with an `IndexTableError`: `unavailable` unless its
 * comment says otherwise.
 */
export interface EventLog {
  /** For the status: never holds a password. */
  readonly description: string;

  /** Set where a stream changes only with an event at its end, so that an append notices that what was read is stale. */
  readonly appendOnly?: true;

  /** Set where a whole `append` is atomic. */
  readonly appendsAtomically?: true;

  /** Set where an append that has lost a race for a stream gets the next turn, so that its writer need not back off. */
  readonly isFair?: true;
  /** Its erasures and redactions. Every read applies those that this process knows of. */
  readonly amendments: Amendments;
  readonly purger: Purger;

  /** Present where the log keeps data that derives from its events. Says why that cannot be used just now, and never fails. */
  problem?(): Promise<string | undefined>;

  /** For an app that is closing: a long log may take minutes to repair itself, and workers would wait for that. */
  stopRepairs?(): void;

  /** Present where the log can spend memory on a quicker import. It gives the function that ends that. */
  beginImport?(): () => void;

  /** Present where this library keeps the log whole. Checks all of it, and gives the number of its events. */
  inspect?(inspection: LogInspection): Promise<number>;

  /** Present where the log lives in the store, and so can commit other writes with its events. */
  writeInline?(writer: InlineWriter): void;

  /**
   * Appends to each stream in turn. Each stream's part is atomic.
   *
   * - `Appended`: all of it is durable, exactly once, however many tries that took.
   * - `conflict`: a stream was not at its expected revision. That part and the later ones were not written.
   * - throws `too-large`, `stream-deleted` or `unavailable`: likewise.
   * - throws `outcome-unknown`: a part may have been written, or may be yet.
   */
  append(appends: readonly StreamAppend[]): Promise<Appended | 'conflict'>;

  /** A stream that is missing or deleted has no events. Revisions skip those that the log has since removed. */
  readStream(stream: string, options?: StreamRead): AsyncIterable<readonly LogEvent[]>;
  lastEvent(stream: string, options?: Pick<StreamRead, 'allowStale'>): Promise<LogEvent | undefined>;

  /** The last event that `read` would give, no older than any append acknowledged before the call. */
  head(): Promise<Bookmark>;

  /** Whether the bookmark is of this log: false for another log's, or one that a restored backup no longer reaches. */
  contains(bookmark: Bookmark): Promise<boolean>;

  /**
   * Every event after one position, up to and including another. Both are `START` or those of events.
   * Throws `log-mismatch` where the log shows that they are not its own.
   */
  read(after: Position, through: Position): AsyncIterable<readonly LogEvent[]>;

  /**
   * Present where the log can find a category's events without reading the others. It may stop short of `through`.
   * Gives nothing where `read` is the quicker way.
   */
  skim?(categories: readonly string[], through: Position): Promise<Skimmed | undefined>;

  /**
   * Every event after the bookmark, and then new ones as they come, until the signal ends the loop.
   * A lost or stalled connection throws `unavailable`, and the caller follows again from where it was.
   * Throws `log-mismatch` if the log does not contain the bookmark.
   */
  follow(after: Bookmark, signal: AbortSignal): AsyncIterable<readonly LogEvent[]>;

  /** How many events lie between two positions, where the log can tell without reading them. */
  distance(after: Position, through: Position): number | undefined;

  /** Leaves nothing that keeps the process alive. */
  close(): Promise<void>;
}
