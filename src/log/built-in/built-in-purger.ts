import pMap from 'p-map';
import { EVERY_KEY } from '../../keys/key-range.js';
import type { Store } from '../../store/store.js';
import { keysOf, TableReader } from '../../store/table-reader.js';
import { BLANK, type AmendmentRecord, type Request } from '../amendments/amendment.js';
import { recordAppend } from '../amendments/appends.js';
import { MAY_MENTION, streamsMentionedBy } from '../amendments/mentions.js';
import type { Purger, Rewrite } from '../amendments/purger.js';
import type { EventLog, LogEvent, StreamAppend } from '../event-log.js';
import { OFFERS } from './offers.js';
import type { PageRewriter } from './page-rewriter.js';
import { numberOf, parseEvents } from './pages.js';
import type { StaleChunks } from './stale-chunks.js';
import { chunksOf, mentionKeysOf, NO_NAME, STREAMS, type Pointer } from './stream-chunks.js';
import type { StreamCopier } from './stream-copier.js';
import type { StreamTable } from './stream-table.js';

const STREAMS_AT_ONCE = 256;

/** Rewrites the pages that hold a stream's events or mention it. It finds them through the stream table. */
export class BuiltInPurger implements Purger {
  readonly rewrites = true;
  private readonly pointers: TableReader<Pointer>;
  /** Of the events in unfinished resets, those that this process has blanked. */
  private finished = new Set<string>();

  constructor(
    private readonly store: Store,
    private readonly log: Pick<EventLog, 'amendments' | 'append'>,
    private readonly streams: StreamTable,
    private readonly copier: StreamCopier,
    private readonly stale: StaleChunks,
    private readonly rewriter: PageRewriter,
  ) {
    this.pointers = new TableReader(store, STREAMS);
  }

  record(request: Request, alongside: readonly StreamAppend[]): Promise<boolean> {
    return this.append(request, alongside);
  }

  async *storedEvents(streams: readonly string[]): AsyncGenerator<readonly LogEvent[]> {
    for (let from = 0; from < streams.length; from += STREAMS_AT_ONCE) {
      // Begun together, so that their first reads share a round trip.
      const reads = streams.slice(from, from + STREAMS_AT_ONCE).map((stream) => this.streams.read(stream, 0));
      for (let open = reads; open.length > 0;) {
        const next = await Promise.all(open.map((read) => read.next()));
        open = open.filter((_, at) => !next[at]?.done);
        if (open.length > 0) yield next.flatMap((each) => (each.done ? [] : each.value));
      }
    }
  }

  async *storedMentions(streams: readonly string[]): AsyncGenerator<readonly LogEvent[]> {
    await this.log.amendments.catchUp();
    await this.copier.copyAll();
    while (!(await this.finishResets()));
    const pointed = await pMap(streams, (stream) => this.pointers.all(mentionKeysOf(stream)), {
      concurrency: STREAMS_AT_ONCE,
    });
    const numbers = [...(await this.numbersOf(streams)), ...pointed.flat().map(({ value }) => value.last)];
    const wanted = new Set(streams);
    for await (const pages of this.rewriter.pagesHolding(numbers)) {
      const mentions = pages
        .flatMap(({ events }) => (MAY_MENTION.test(events) ? parseEvents(events) : []))
        .filter((event) => streamsMentionedBy(event).some((stream) => wanted.has(stream)));
      if (mentions.length > 0) yield mentions;
    }
  }

  /** The record empties the streams for every writer at one position. Their chunks and events can go after that. */
  async remove(events: readonly LogEvent[], alongside: readonly StreamAppend[]): Promise<boolean> {
    if (events.length === 0) return true;
    const positions = events.map(({ position }) => position);
    const filed = await this.copier.copyAll();
    return (await this.append({ kind: 'reset', positions, filed }, alongside)) && this.finishResets();
  }

  purgeMentions(mentions: readonly LogEvent[], rewrite: Rewrite): Promise<boolean> {
    const changed = new Set(mentions.filter((each) => rewrite.edit(each) !== each).map(({ position }) => position));
    return this.rewrite([...changed].map(numberOf), ({ position }) => changed.has(position), rewrite);
  }

  async purgeStreams(streams: readonly string[], rewrite: Rewrite): Promise<boolean> {
    const wanted = new Set(streams);
    await this.removeOffers();
    return this.rewrite(await this.numbersOf(streams), ({ stream }) => wanted.has(stream), rewrite);
  }

  async finish(through: number): Promise<boolean> {
    const { revision } = this.log.amendments;
    const filed = await this.copier.copyAll();
    if (!(await this.finishResets()) || this.log.amendments.revision !== revision) return false;
    return this.append({ kind: 'finish', through, filed }, []);
  }

  async sweep(pace: () => Promise<void>): Promise<void> {
    await this.removeOffers();
    await this.stale.removeAll(pace);
  }

  private async append(record: AmendmentRecord, alongside: readonly StreamAppend[]): Promise<boolean> {
    return (await this.log.append([...alongside, recordAppend(this.log, record)])) !== 'conflict';
  }

  private async numbersOf(streams: readonly string[]): Promise<number[]> {
    const numbers: number[] = [];
    for await (const events of this.storedEvents(streams)) {
      for (const { position } of events) numbers.push(numberOf(position));
    }
    return numbers;
  }

  private rewrite(
    numbers: readonly number[],
    isWanted: (event: LogEvent) => boolean,
    { amendments, edit }: Rewrite,
  ): Promise<boolean> {
    const [known, own] = [this.log.amendments, new Set(amendments.flatMap(({ streams }) => streams))];
    const through = amendments.at(-1)?.revision ?? Infinity;
    // Otherwise it could put an earlier redaction's values over those of a later one.
    const isCurrent = async (): Promise<boolean> => {
      await known.catchUp();
      const later = known.unfinished.filter(({ revision }) => revision > through);
      return known.finishedThrough < through && !later.some(({ streams }) => streams.some((each) => own.has(each)));
    };
    return this.rewriter.rewrite(numbers, (event) => (isWanted(event) ? edit(event) : event), isCurrent);
  }

  /** The chunks go first, as only the pages say what their keys are. */
  private async finishResets(): Promise<boolean> {
    const resets = new Map([...this.log.amendments.resets].filter(([position]) => !this.finished.has(position)));
    const numbers = [...resets.keys()].map(numberOf);
    for await (const pages of this.rewriter.pagesHolding(numbers)) {
      const own = pages.map(({ events }) => ({
        events: parseEvents(events).filter(({ position }) => resets.has(position)),
      }));
      await this.stale.removeAmong([...chunksOf(own)]);
    }
    const unnamed = (event: LogEvent): LogEvent => {
      const reset = resets.get(event.position);
      if (!reset || event.stream === NO_NAME) return event;
      return { ...event, stream: NO_NAME, revision: 0, type: BLANK, data: numberOf(reset) };
    };
    if (!(await this.rewriter.rewrite(numbers, unnamed, () => Promise.resolve(true)))) return false;
    this.finished = new Set(
      [...this.log.amendments.resets.keys()].filter((each) => resets.has(each) || this.finished.has(each)),
    );
    return true;
  }

  /** An offer holds its events, and one that a dead writer left stays for as long as nobody writes. */
  private async removeOffers(): Promise<void> {
    const deletes = keysOf(await new TableReader(this.store, OFFERS).all(EVERY_KEY));
    await Promise.all(deletes.map((key) => this.store.commit({ writes: [{ table: OFFERS, deletes: [key] }] })));
  }
}
