import { encodeKey } from '../../keys/key-codec.js';
import { under } from '../../keys/key-range.js';
import { TABLE_PREFIX, type Item, type Store, type Table } from '../../store/store.js';
import { TableReader } from '../../store/table-reader.js';
import { NO_STREAM, type LogEvent } from '../event-log.js';
import { formatEvents, numberOf, parseEvents, type LogPage } from './pages.js';
import type { Tail } from './tail.js';

export const STREAMS: Table = { name: `${TABLE_PREFIX}log.streams`, spread: 'range' };

/** One stream's events from one page, under the stream and the first one's revision. Every writer makes the same. */
type Chunk = { readonly events: string };

const CHUNKS_PER_READ = 200;

/** Copying starts at any one of these, and writers wait for it at `OVERDUE` times as much. */
const COPY_AT = { pages: 128, events: 2_000, bytes: 2 * 1024 * 1024 };
const OVERDUE = 8;

/**
 * The log by stream. It is copied from the pages afterwards, so that an append is one plain insert and no transaction.
 * Reads join it with the tail, and are true as of the tail's end.
 */
export class StreamTable {
  private readonly reader: TableReader<Chunk>;
  private copying: Promise<void> | undefined;

  constructor(
    private readonly store: Store,
    private readonly tail: Tail,
  ) {
    this.reader = new TableReader(store, STREAMS);
  }

  async *read(stream: string, from: number): AsyncGenerator<readonly LogEvent[]> {
    if ((this.tail.revisionOf(stream) ?? Infinity) < from) return;
    const { copiedThrough, end } = this.tail;
    const recent = this.tail.eventsOf(stream);
    let revision = NO_STREAM;
    if ((recent[0]?.revision ?? Infinity) > from) {
      for await (const chunks of this.chunksFrom(stream, from)) {
        // Beyond `copiedThrough` another process may be half-way through copying.
        const events = chunks.flatMap(({ value }) => parseEvents(value.events));
        const copied = events.filter((event) => numberOf(event.position) <= copiedThrough);
        revision = copied.at(-1)?.revision ?? revision;
        const wanted = copied.filter((event) => event.revision >= from);
        if (wanted.length > 0) yield wanted;
      }
      if (from === 0 || revision >= 0) this.tail.remember(stream, recent.at(-1)?.revision ?? revision, end);
    }
    const wanted = recent.filter((event) => event.revision >= from);
    if (wanted.length > 0) yield wanted;
  }

  async last(stream: string): Promise<LogEvent | undefined> {
    const recent = this.tail.eventsOf(stream).at(-1);
    const known = this.tail.revisionOf(stream);
    if (recent || known === NO_STREAM) return recent;
    const { end } = this.tail;
    // Most unknown streams are new, and a lookup by key costs far less than a range.
    const exists = known !== undefined || (await this.reader.get(encodeKey(stream, 0)));
    const chunk = exists ? await this.reader.last(under(stream)) : undefined;
    const event = chunk && parseEvents(chunk.value.events).at(-1);
    this.tail.remember(stream, event?.revision ?? NO_STREAM, end);
    return event;
  }

  async revisionsOf(streams: Iterable<string>): Promise<Map<string, number>> {
    const revisions = new Map<string, number>();
    const lookups: Promise<unknown>[] = [];
    for (const stream of streams) {
      const known = this.tail.revisionOf(stream);
      if (known !== undefined) revisions.set(stream, known);
      else lookups.push(this.last(stream).then((event) => revisions.set(stream, event?.revision ?? NO_STREAM)));
    }
    await Promise.all(lookups);
    return revisions;
  }

  /** Copies the tail in the background once it is long, and resolves late only if it is far too long. */
  async keepUp(): Promise<void> {
    const { pages, end, copiedThrough } = this.tail;
    const bytes = pages.reduce((sum, { events }) => sum + events.length * (events[0]?.bytes ?? 0), 0);
    const backlog = Math.max(
      pages.length / COPY_AT.pages,
      (end - copiedThrough) / COPY_AT.events,
      bytes / COPY_AT.bytes,
    );
    if (backlog < 1) return;
    this.copying ??= this.copy([...pages], end).finally(() => (this.copying = undefined));
    if (backlog >= OVERDUE) await this.copying;
    else this.copying.catch(() => undefined); // The next append tries again.
  }

  async idle(): Promise<void> {
    await this.copying?.catch(() => undefined);
  }

  private async copy(pages: readonly LogPage[], end: number): Promise<void> {
    await this.store.load(STREAMS, chunksOf(pages));
    this.tail.forgetThrough(end);
  }

  private async *chunksFrom(stream: string, from: number): AsyncGenerator<Item<Chunk>[]> {
    const all = under(stream);
    const holder = from > 0 ? await this.reader.last({ from: all.from, to: encodeKey(stream, from + 1) }) : undefined;
    yield* this.reader.inChunks({ from: holder?.key ?? all.from, to: all.to }, CHUNKS_PER_READ);
  }
}

function* chunksOf(pages: readonly LogPage[]): Generator<Item<Chunk>> {
  for (const page of pages) {
    const chunks = new Map<string, { key: string; events: LogEvent[] }>();
    for (const event of page.events) {
      const chunk = chunks.get(event.stream);
      if (chunk) chunk.events.push(event);
      else chunks.set(event.stream, { key: encodeKey(event.stream, event.revision), events: [event] });
    }
    for (const { key, events } of chunks.values()) yield { key, value: { events: formatEvents(events) } };
  }
}
