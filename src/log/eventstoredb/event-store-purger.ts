import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import { BLANK, type AmendmentRecord, type Request } from '../amendments/amendment.js';
import { recordAppend } from '../amendments/appends.js';
import { KEY_USES, streamsMentionedBy } from '../amendments/mentions.js';
import type { Purger, Rewrite, Scavenged } from '../amendments/purger.js';
import { NO_STREAM, type EventLog, type LogEvent } from '../event-log.js';
import { START } from '../position.js';
import { appendOnce } from './append-once.js';
import type { Bookmarks } from './bookmarks.js';
import { MOST_CALLS, type Connection } from './connection.js';
import { toProposedEvent } from './event-format.js';
import { lastEvent } from './stream-reads.js';
import { readRange } from './subscriptions.js';

/** Tombstones streams. Their events stay in `$all` until a scavenge, so readers apply the amendments for good. */
export class EventStorePurger implements Purger {
  readonly rewrites = false;
  readonly scavenged: Scavenged = {
    lastKeptAt: (bookmark, isKept) => this.#bookmarks.lastAt(bookmark, isKept),
    truncate: (stream, before) => this.#truncate(stream, before),
  };
  readonly #log: Pick<EventLog, 'amendments' | 'append'>;
  readonly #connection: Connection;
  readonly #bookmarks: Bookmarks;

  constructor(log: Pick<EventLog, 'amendments' | 'append'>, connection: Connection, bookmarks: Bookmarks) {
    this.#log = log;
    this.#connection = connection;
    this.#bookmarks = bookmarks;
  }

  record(request: Request): Promise<boolean> {
    return this.#append(request);
  }

  /** From `$all`, which also has those that a soft delete or a maximum age hides in their streams. */
  storedEvents(streams: readonly string[]): AsyncIterable<readonly LogEvent[]> {
    const wanted = new Set(streams);
    return this.#all(({ stream }) => wanted.has(stream));
  }

  storedMentions(streams: readonly string[]): AsyncIterable<readonly LogEvent[]> {
    const wanted = new Set(streams);
    return this.#all((event) => streamsMentionedBy(event).some((stream) => wanted.has(stream)));
  }

  remove(events: readonly LogEvent[]): Promise<boolean> {
    return this.purgeStreams(events.map(({ stream }) => stream));
  }

  purgeMentions(mentions: readonly LogEvent[], { edit }: Rewrite): Promise<boolean> {
    const isDue = (event: LogEvent): boolean =>
      edit(event).type === BLANK || (event.stream.startsWith(KEY_USES) && edit(event) !== event);
    return this.remove(mentions.filter(isDue));
  }

  async purgeStreams(streams: readonly string[]): Promise<boolean> {
    const tombstone = (stream: string): Promise<void> =>
      this.#connection.lanes.appends.send(() => this.#connection.tombstone(stream));
    await pMap(new Set(streams), tombstone, { concurrency: MOST_CALLS.appends / 2 });
    return true;
  }

  finish(through: number): Promise<boolean> {
    return this.#append({ kind: 'finish', through });
  }

  /** A tombstone shuts stalled writers out. */
  sweep(): Promise<void> {
    return Promise.resolve();
  }

  async #append(record: AmendmentRecord): Promise<boolean> {
    const outcome = await this.#log.append([recordAppend(this.#log, record)]);
    await this.#log.amendments.catchUp();
    return outcome !== 'conflict';
  }

  /** A stream's settings are the last event of its metadata stream, and the others among them must stay. */
  async #truncate(stream: string, before: number): Promise<void> {
    for (const name = `$$${stream}`; ;) {
      const last = await lastEvent(this.#connection, name);
      const settings = (last?.data ?? {}) as { readonly $tb?: number };
      if ((settings.$tb ?? 0) >= before) return;
      const data = JSON.stringify({ ...settings, $tb: before });
      const event = toProposedEvent({ id: randomUUID(), type: '$metadata', version: 1, data });
      await appendOnce(this.#connection, name, last?.revision ?? NO_STREAM, [event]);
    }
  }

  async *#all(isWanted: (event: LogEvent) => boolean): AsyncGenerator<readonly LogEvent[]> {
    const { position } = await this.#bookmarks.head();
    for await (const events of readRange(this.#connection, this.#bookmarks, START, position)) {
      if (events.some(isWanted)) yield events.filter(isWanted);
    }
  }
}
