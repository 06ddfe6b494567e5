import { BEGINNING, type Bookmark, type LogEvent } from '../event-log.js';
import { numbersOf, START } from '../position.js';
import type { AllOptions } from './client.js';
import { isInvalidPosition } from './client-errors.js';
import type { Extent } from './client-internals.js';
import type { Batches, Connection } from './connection.js';
import { allPositionOf, visibleEvents } from './event-format.js';
import { BATCH_EVENTS } from './inbox.js';
import { readInTurns, readOne } from './read-in-turns.js';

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
      if (newest) return (this.#scanned = { top, head: bookmarkOf(newest) }).head;
      if (!batch.some((event) => isSame(event, known.top))) continue;
      // A scavenge may have removed the known head, but not without writing system events of its own.
      if (isSame(top, known.top) || (await this.contains(known.head, signal))) {
        return (this.#scanned = { top, head: known.head }).head;
      }
    }
    this.#scanned = { top: top ?? BEGINNING, head: BEGINNING };
    return BEGINNING;
  }

  /**
   * Only the event itself is proof. Where a scavenge has been, any offset reads as the next record, so a bookmark whose
   * event was scavenged looks just like one from another log or from a future that a restore has undone.
   */
  async contains(bookmark: Bookmark, signal?: AbortSignal): Promise<boolean> {
    return bookmark.position === START || (await this.#eventAt(bookmark, signal)) !== undefined;
  }

  /** The bookmark itself, unless the log has its event and that is not wanted. Then the last wanted one before it. */
  async lastAt(bookmark: Bookmark, isWanted: (event: LogEvent) => boolean): Promise<Bookmark> {
    const event = await this.#eventAt(bookmark);
    if (!event || isWanted(event)) return bookmark;
    for await (const batch of this.#backwards(undefined, event)) {
      const wanted = visibleEvents(batch).find(isWanted);
      if (wanted) return bookmarkOf(wanted);
    }
    return BEGINNING;
  }

  async #eventAt(bookmark: Bookmark, signal?: AbortSignal): Promise<LogEvent | undefined> {
    const { position } = bookmark;
    if (numbersOf(position).length !== 2) return undefined;
    const call = (): Batches => this.#readAll(allPositionOf(position), { direction: 'forwards', maxCount: 1 }, signal);
    try {
      const found = await readOne(this.#connection, this.#connection.lanes.bookmarks, call);
      return found && isSame(found, bookmark) ? found : undefined;
    } catch (error) {
      if (isInvalidPosition(error)) return undefined;
      throw error;
    }
  }

  /** Starts with a single event, which is usually the answer. */
  async *#backwards(signal?: AbortSignal, before?: LogEvent): Batches {
    const connection = this.#connection;
    let oldest = before;
    for (let maxCount = 1; ; maxCount = Math.min(maxCount * PAGE_GROWTH, BATCH_EVENTS)) {
      const page = (): Batches =>
        this.#readAll(oldest ? allPositionOf(oldest.position) : 'end', { direction: 'backwards', maxCount }, signal);
      let count = 0;
      for await (const batch of readInTurns(connection, connection.lanes.bookmarks, page)) {
        count += batch.length;
        oldest = batch.at(-1);
        yield batch;
      }
      if (count < maxCount) return;
    }
  }

  #readAll(fromPosition: AllOptions['fromPosition'], extent: Extent, signal?: AbortSignal): Batches {
    return this.#connection.read(
      { start: (client, options) => client.subscribeToAll({ ...options, fromPosition }), extent },
      signal,
    );
  }
}

function isSame(one: Bookmark, other: Bookmark): boolean {
  return one.position === other.position && one.id === other.id;
}

function bookmarkOf(event: LogEvent | undefined): Bookmark {
  return event ? { position: event.position, id: event.id } : BEGINNING;
}
