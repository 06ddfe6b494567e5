import type { Appended, Bookmark, EventLog, LogEvent, StreamAppend, StreamRead } from '../event-log.js';
import type { Position } from '../position.js';
import { AllStream } from './all-stream.js';
import { Appender } from './appender.js';
import type { Connection } from './connection.js';
import { follow } from './follow.js';
import { lastEvent, readStream } from './stream-reads.js';

/** The log on EventStoreDB or KurrentDB. */
export class EventStoreLog implements EventLog {
  readonly description: string;
  readonly #connection: Connection;
  readonly #appender: Appender;
  readonly #all: AllStream;

  constructor(connection: Connection) {
    this.description = connection.description;
    this.#connection = connection;
    this.#appender = new Appender(connection);
    this.#all = new AllStream(connection);
  }

  append(appends: readonly StreamAppend[]): Promise<Appended | 'conflict'> {
    return this.#appender.append(appends);
  }

  readStream(stream: string, { from = 0 }: StreamRead = {}): AsyncIterable<readonly LogEvent[]> {
    return readStream(this.#connection, stream, from);
  }

  lastEvent(stream: string): Promise<LogEvent | undefined> {
    return lastEvent(this.#connection, stream);
  }

  head(): Promise<Bookmark> {
    return this.#all.head();
  }

  contains(bookmark: Bookmark): Promise<boolean> {
    return this.#all.contains(bookmark);
  }

  read(after: Position, through: Position): AsyncIterable<readonly LogEvent[]> {
    return this.#all.read(after, through);
  }

  follow(after: Bookmark, signal: AbortSignal): AsyncIterable<readonly LogEvent[]> {
    return follow(this.#connection, this.#all, after, signal);
  }

  /** Positions are byte offsets, which say nothing of how many events lie between them. */
  distance(): undefined {
    return undefined;
  }

  close(): Promise<void> {
    this.#connection.close();
    return Promise.resolve();
  }
}
