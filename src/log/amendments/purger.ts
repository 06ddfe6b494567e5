import type { Bookmark, LogEvent, StreamAppend } from '../log-event.js';
import type { Amendment, Request } from './amendment.js';

/** What to make of stored events. */
export interface Rewrite {
  readonly amendments: readonly Amendment[];
  readonly edit: (event: LogEvent) => LogEvent;
}

export interface Scavenged {
  /** The bookmark, or else the last one before it whose event is kept. */
  lastKeptAt(bookmark: Bookmark, isKept: (event: LogEvent) => boolean): Promise<Bookmark>;
  /** Deletes a stream's events before a revision. */
  truncate(stream: string, before: number): Promise<void>;
}

/** Takes data out of a log for good. Each call may be repeated, and gives false where the work must start over. */
export interface Purger {
  /** Whether it can change an event, and empty a stream so that it starts anew. If not, it can only delete streams. */
  readonly rewrites: boolean;
  /** Present where it cannot, so that what it deletes loses its place in the log. */
  readonly scavenged?: Scavenged;

  /** Records an amendment. `alongside` are appends that land with it, where the log `appendsAtomically`. */
  record(request: Request, alongside: readonly StreamAppend[]): Promise<boolean>;
  /** The events of some streams as they are stored, whatever has been recorded. Each stream's are in order. */
  storedEvents(streams: readonly string[]): AsyncIterable<readonly LogEvent[]>;
  /** The library's own events that mention them, as they are stored. */
  storedMentions(streams: readonly string[]): AsyncIterable<readonly LogEvent[]>;

  /** Removes internal streams, names and all where it can. It is given all of their events. */
  remove(events: readonly LogEvent[], alongside: readonly StreamAppend[]): Promise<boolean>;
  purgeMentions(mentions: readonly LogEvent[], rewrite: Rewrite): Promise<boolean>;
  purgeStreams(streams: readonly string[], rewrite: Rewrite): Promise<boolean>;
  /** Records that every amendment up to a revision is finished. */
  finish(through: number): Promise<boolean>;

  /** Removes what stalled processes have put back. */
  sweep(pace: () => Promise<void>): Promise<void>;
}
