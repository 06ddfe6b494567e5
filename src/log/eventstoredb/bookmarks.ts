import { BEGINNING, type Bookmark, type LogEvent } from '../event-log.js';
import { numbersOf, START } from '../position.js';
import { isInvalidArgument } from './client-errors.js';
import type { ReadAllOptions } from './client.js';
import type { Connection } from './connection.js';
import { allPositionOf, visibleEvents } from './event-format.js';
import { BATCH_EVENTS } from './inbox.js';

const PAGE_GROWTH = 16;

/** Finds and checks bookmarks, with short reads of `$all`. */
export class Bookmarks {
  readonly #connection: Connection;
  /** The last record that `head` saw and the head it found behind it, so that system events are scanned only once. */
  #scanned = { top: BEGINNING, head: BEGINNING };

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  async head(signal?: AbortSignal): Promise<Bookmark> {
    const known = this.#scanned;
    let top: Bookmark | undefined;
    for await (const batch of this.#backwards(signal)) {
      top ??= bookmarkOf(batch[0]);
      const [newest] = visibleEvents(batch);
      if (newest || batch.some(({ id, position }) => id === known.top.id && position === known.top.position)) {
        this.#scanned = { top, head: newest ? bookmarkOf(newest) : known.head };
        return this.#scanned.head;
      }
    }
    this.#scanned = { top: top ?? BEGINNING, head: BEGINNING };
    return BEGINNING;
  }

  async contains({ position, id }: Bookmark, signal?: AbortSignal): Promise<boolean> {
    if (position === START) return true;
    if (numbersOf(position).length !== 2) return false;
    let found: LogEvent | undefined;
    try {
      const page = { direction: 'forwards', fromPosition: allPositionOf(position), maxCount: 1 } as const;
      for await (const [event] of this.#page(page, signal)) found = event;
    } catch (error) {
      if (!isInvalidArgument(error)) throw error;
    }
    // A readable offset that gives a later event is that of a scavenged one.
    return found !== undefined && (found.position > position || found.id === id);
  }

  /** Starts with a single event, which is usually the answer. */
  async *#backwards(signal?: AbortSignal): AsyncGenerator<readonly LogEvent[]> {
    let oldest: LogEvent | undefined;
    for (let maxCount = 1; ; maxCount = Math.min(maxCount * PAGE_GROWTH, BATCH_EVENTS)) {
      const fromPosition = oldest ? allPositionOf(oldest.position) : 'end';
      let count = 0;
      for await (const batch of this.#page({ direction: 'backwards', fromPosition, maxCount }, signal)) {
        count += batch.length;
        oldest = batch.at(-1);
        yield batch;
      }
      if (count < maxCount) return;
    }
  }

  #page(page: ReadAllOptions, signal?: AbortSignal): AsyncIterable<readonly LogEvent[]> {
    return this.#connection.read((client, options) => client.readAll({ ...options, ...page }), signal);
  }
}

function bookmarkOf(event: LogEvent | undefined): Bookmark {
  return event ? { position: event.position, id: event.id } : BEGINNING;
}
