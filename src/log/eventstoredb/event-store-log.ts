import { AMENDMENTS } from '../amendments/amendment.js';
import { Amendments } from '../amendments/amendments.js';
import type { Appended, Bookmark, EventLog, LogEvent, StreamAppend, StreamRead } from '../event-log.js';
import type { Position } from '../position.js';
import { Appender } from './appender.js';
import { Bookmarks } from './bookmarks.js';
import type { Connection } from './connection.js';
import { EventStorePurger } from './event-store-purger.js';
import { lastEvent, readStream } from './stream-reads.js';
import { follow, readRange } from './subscriptions.js';

/** The log on EventStoreDB or KurrentDB. */
export class EventStoreLog implements EventLog {
  readonly description: string;
  readonly amendments = new Amendments(() => this.#readAmendments());
  readonly purger: EventStorePurger;
  readonly #connection: Connection;
  readonly #appender: Appender;
  readonly #bookmarks: Bookmarks;

  constructor(connection: Connection) {
    this.description = connection.description;
    this.#connection = connection;
    this.#appender = new Appender(connection);
    this.#bookmarks = new Bookmarks(connection);
    this.purger = new EventStorePurger(this, connection, this.#bookmarks);
  }

  append(appends: readonly StreamAppend[]): Promise<Appended | 'conflict'> {
    return this.#appender.append(appends);
  }

  async *readStream(stream: string, { from = 0 }: StreamRead = {}): AsyncGenerator<readonly LogEvent[]> {
    let isDeleted = false;
    yield* readStream(this.#connection, stream, from, () => (isDeleted = true));
    // So that the caller can tell an erased stream from one that has no events yet.
    if (isDeleted && stream !== AMENDMENTS && !this.amendments.isErased(stream)) await this.amendments.catchUp();
  }

  lastEvent(stream: string): Promise<LogEvent | undefined> {
    return lastEvent(this.#connection, stream);
  }

  head(): Promise<Bookmark> {
    return this.#bookmarks.head();
  }

  contains(bookmark: Bookmark): Promise<boolean> {
    return this.#bookmarks.contains(bookmark);
  }

  read(after: Position, through: Position): AsyncIterable<readonly LogEvent[]> {
    return this.#amended(readRange(this.#connection, this.#bookmarks, after, through));
  }

  follow(after: Bookmark, signal: AbortSignal): AsyncIterable<readonly LogEvent[]> {
    return this.#amended(follow(this.#connection, this.#bookmarks, after, signal));
  }

  /** Positions are byte offsets, which say nothing of how many events lie between them. */
  distance(): undefined {
    return undefined;
  }

  close(): Promise<void> {
    this.#connection.close();
    return Promise.resolve();
  }

  async #readAmendments(): Promise<void> {
    const { amendments } = this;
    for await (const records of this.readStream(AMENDMENTS, { from: amendments.revision + 1 }))
      amendments.take(records);
  }

  /** Only `$all` needs this, as a tombstone hides a stream from its own reads. */
  async *#amended(batches: AsyncIterable<readonly LogEvent[]>): AsyncGenerator<readonly LogEvent[]> {
    for await (const events of batches) yield this.amendments.apply(events);
  }
}
