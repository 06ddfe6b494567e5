import { setImmediate } from 'node:timers/promises';
import { sharedCall } from '../../async/shared-call.js';
import { encodeKey } from '../../keys/key-codec.js';
import { beyond, under } from '../../keys/key-range.js';
import type { Item } from '../../store/store.js';
import type { TableReader } from '../../store/table-reader.js';
import { AMENDMENTS, type StoredRecord } from '../amendments/amendment.js';
import type { Amendments } from '../amendments/amendments.js';
import { NO_STREAM, type LogEvent } from '../event-log.js';
import { numberOf, parseEvents, revisionAfter } from './pages.js';
import { isResettable, type StaleChunks } from './stale-chunks.js';
import type { Chunk } from './stream-chunks.js';
import type { StreamCopier } from './stream-copier.js';
import type { Tail } from './tail.js';

const CHUNKS_PER_READ = 200;
/** Reading past this many events costs less than the round trip that finds where to start. */
const REVISIONS_READ_OVER = 4;
/** Asking first whether a stream exists costs an old one a round trip, so that waits for this many new ones in a row. */
const NEW_IN_A_ROW = 8;

/**
 * The log by stream. It is copied from the pages afterwards, so that an append is one write and no transaction.
 * Reads join it with the tail, and are true as of the tail's end.
 */
export class StreamTable {
  private latestRead: Promise<unknown> | undefined;
  private newInARow = 0;

  constructor(
    private readonly reader: TableReader<Chunk>,
    private readonly copier: StreamCopier,
    private readonly tail: Tail,
    private readonly amendments: Amendments,
    private readonly stale: StaleChunks,
  ) {
    tail.grew.subscribe(({ events }) => {
      const last = events.at(-1);
      if (last?.stream === AMENDMENTS && last.revision === amendments.revision + 1) amendments.take([last]);
    });
  }

  /** False once the tail has skipped pages, which may have had records. */
  get knowsAmendments(): boolean {
    return this.tail.revisionOf(AMENDMENTS) === this.amendments.revision;
  }

  readonly readAmendments = sharedCall(async (): Promise<void> => {
    const { amendments } = this;
    while (((await this.revisionsOf([AMENDMENTS])).get(AMENDMENTS) ?? NO_STREAM) > amendments.revision) {
      for await (const records of this.read(AMENDMENTS, amendments.revision + 1)) amendments.take(records);
    }
  });

  /** For a process that has read no events yet, and so needs none of the amendments that are finished. */
  async readUnfinishedAmendments(): Promise<void> {
    const last = await this.last(AMENDMENTS);
    for await (const records of last ? this.read(AMENDMENTS, (last.data as StoredRecord).base) : []) {
      this.amendments.take(records);
    }
  }

  async *read(stream: string, from: number): AsyncGenerator<readonly LogEvent[]> {
    if ((this.tail.revisionOf(stream) ?? Infinity) < from) return;
    const { copiedThrough, end } = this.tail;
    const recent = this.tail.eventsOf(stream);
    let last: LogEvent | undefined;
    if ((recent[0]?.revision ?? Infinity) > from) {
      const isUnknown = from === 0 && this.tail.revisionOf(stream) === undefined;
      const isNew = isUnknown && this.newInARow >= NEW_IN_A_ROW && !(await this.lookUp(() => this.has(stream), 'get'));
      for await (const chunks of isNew ? [] : this.chunksFrom(stream, from)) {
        // Beyond `copiedThrough` another process may be half-way through copying.
        const events = chunks.flatMap(({ value }) => parseEvents(value.events));
        const copied = events.filter((event) => numberOf(event.position) <= copiedThrough);
        last = copied.at(-1) ?? last;
        const wanted = copied.filter((event) => event.revision >= from);
        if (wanted.length > 0) yield wanted;
      }
      if (isUnknown) this.newInARow = last ? 0 : this.newInARow + 1;
      if (from === 0 || last) this.tail.remember(stream, revisionOf(recent.at(-1) ?? last), end);
    }
    const wanted = recent.filter((event) => event.revision >= from);
    if (wanted.length > 0) yield wanted;
  }

  async last(stream: string): Promise<LogEvent | undefined> {
    const recent = this.tail.eventsOf(stream).at(-1);
    const known = this.tail.revisionOf(stream);
    if (recent || known === NO_STREAM) return recent;
    const { end } = this.tail;
    const chunk = await this.lookUp(async () => {
      const exists = known !== undefined || (await this.has(stream));
      return exists ? this.reader.last(under(stream)) : undefined;
    }, 'get');
    if (chunk && isResettable(stream) && (await this.removeIfStale([chunk]))) return this.last(stream);
    const event = chunk && parseEvents(chunk.value.events).at(-1);
    // The table is ahead of a stale tail. Taken as it is, an append could seem to have lost to its own events.
    if (event && numberOf(event.position) > this.tail.end) await this.tail.sync();
    this.tail.remember(stream, revisionOf(event), end);
    return event;
  }

  async revisionsOf(streams: Iterable<string>): Promise<Map<string, number>> {
    const revisions = new Map<string, number>();
    const lookups: Promise<unknown>[] = [];
    for (const stream of streams) {
      const known = this.tail.revisionOf(stream);
      if (known !== undefined) revisions.set(stream, known);
      else lookups.push(this.last(stream).then((event) => revisions.set(stream, revisionOf(event))));
    }
    await Promise.all(lookups);
    return revisions;
  }

  /** Resolves once the commands that are now reading their streams have had the chance to append. */
  async afterReads(): Promise<void> {
    if (!this.latestRead) return;
    await this.latestRead.catch(() => undefined);
    await setImmediate();
  }

  private async removeIfStale(chunks: readonly Item<Chunk>[]): Promise<boolean> {
    if (!this.knowsAmendments) await this.readAmendments();
    return this.stale.removeAmong(chunks);
  }

  /** Most unknown streams are new, and a lookup by key costs far less than a range. */
  private async has(stream: string): Promise<boolean> {
    return (await this.reader.get(encodeKey(stream, 0))) !== undefined;
  }

  private async lookUp<Result>(read: () => Promise<Result>, by: 'get' | 'scan'): Promise<Result> {
    const reading = (this.latestRead = this.copier.whileSound(read, by));
    try {
      return await reading;
    } finally {
      if (this.latestRead === reading) this.latestRead = undefined;
    }
  }

  private async *chunksFrom(stream: string, from: number): AsyncGenerator<Item<Chunk>[], void> {
    const { reader } = this;
    let range = under(stream);
    if (from > REVISIONS_READ_OVER) {
      const holder = await this.lookUp(() => reader.last({ ...range, to: encodeKey(stream, from + 1) }), 'scan');
      range = { ...range, from: holder?.key ?? range.from };
    }
    const { items, more } = await this.lookUp(() => reader.scan(range, CHUNKS_PER_READ), 'scan');
    if (isResettable(stream) && (await this.removeIfStale(items))) return yield* this.chunksFrom(stream, from);
    const last = items.at(-1);
    if (last) yield items;
    if (last && more) yield* reader.inChunks(beyond(range, last.key), CHUNKS_PER_READ);
  }
}

function revisionOf(last: LogEvent | undefined): number {
  return last ? revisionAfter(last) : NO_STREAM;
}
