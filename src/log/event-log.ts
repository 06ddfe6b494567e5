import type { Commit } from '../store/store.js';
import type { Amendments } from './amendments/amendments.js';
import type { Purger } from './amendments/purger.js';
import { START, type Position } from './position.js';

/** The revision of a stream without events. */
export const NO_STREAM = -1;

/** The type of the event that stands for a stream's deletion. Its `stream` is the deleted one. */
export const STREAM_DELETED = '$streamDeleted';

/** Starts the name of every stream and event type that indextable writes for itself. */
export const INTERNAL = 'indextable.';

export type Metadata = Readonly<Record<string, unknown>>;

/** What a reaction had made of an event when it was exported. */
export type Handled = 'done' | 'due' | { readonly parked: string };

/** What reactions must know of where an event came from. Users never see it. */
export interface Origin {
  /** Set for an imported event: what each reaction had made of it, if the import said so. */
  readonly imported?: true | Readonly<Record<string, Handled>>;
  /** The number of reactions in the chain that led to it. */
  readonly depth?: number;
}

export interface NewEvent extends Origin {
  /** A lower-case UUID. */
  readonly id: string;
  readonly type: string;
  /** Which of the type's schemas the data follows, from 1. */
  readonly version: number;
  /** JSON text. */
  readonly data: string;
  /** JSON text of an object. */
  readonly metadata?: string;
  /** Milliseconds since 1970, for an event that was first recorded elsewhere. */
  readonly recordedAt?: number;
  /** Names the code that claimed the unique keys which this event gains, so that its peers need not claim them again. */
  readonly claimedBy?: string;
}

export interface LogEvent extends Origin {
  readonly id: string;
  readonly stream: string;
  readonly revision: number;
  readonly position: Position;
  readonly type: string;
  readonly version: number;
  /** Parsed JSON, or a `Uint8Array` where another program wrote something else. */
  readonly data: unknown;
  /** The data as JSON text, only where it has a whole number that parsing rounds. */
  readonly exactJson?: string;
  readonly metadata: Metadata;
  /** As it was appended. Only `read` and `follow` are sure to give it. */
  readonly claimedBy?: string;
  /** Milliseconds since 1970. */
  readonly recordedAt: number;
  /** Roughly its stored size, by which buffers are capped. */
  readonly bytes: number;
}

/** An event's place and id. The id tells this log from another that has an event in the same place. */
export interface Bookmark {
  readonly position: Position;
  readonly id: string;
}

export const BEGINNING: Bookmark = { position: START, id: '' };

export interface StreamAppend {
  readonly stream: string;
  /** The revision of the stream's last event, or `NO_STREAM`. */
  readonly expected: number | 'any';
  /** At least one, unless the log `appendsAtomically` and this is not an append's last part. */
  readonly events: readonly NewEvent[];
}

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
