import { setImmediate } from 'node:timers/promises';
import pTimeout from 'p-timeout';
import { filter, interval, merge, tap } from 'rxjs';
import { Alarm } from '../../async/alarm.js';
import { IndexTableError, messageOf, streamDeleted } from '../../errors.js';
import type { Guard, Store } from '../../store/store.js';
import { TableReader } from '../../store/table-reader.js';
import { amendedMeanwhile, BLANK } from '../amendments/amendment.js';
import { Amendments } from '../amendments/amendments.js';
import type {
  Appended,
  Bookmark,
  EventLog,
  InlineWriter,
  LogEvent,
  LogInspection,
  Skimmed,
  StreamAppend,
  StreamRead,
} from '../event-log.js';
import { START, toPosition, type Position } from '../position.js';
import { BuiltInPurger } from './built-in-purger.js';
import { CategoryReader } from './category-reader.js';
import { GroupCommit } from './group-commit.js';
import { streamsOf } from './lay-out-page.js';
import { LogCheck } from './log-check.js';
import { PageRewriter } from './page-rewriter.js';
import { PageWriter } from './page-writer.js';
import {
  missingEvent,
  numberOf,
  PAGES,
  pagesStarting,
  parseEvents,
  readPages,
  SEALED,
  type StoredPage,
} from './pages.js';
import { StaleChunks } from './stale-chunks.js';
import { STREAMS, type Chunk } from './stream-chunks.js';
import { StreamCopier } from './stream-copier.js';
import { StreamTable } from './stream-table.js';
import { Tail } from './tail.js';

/** Polling is the fallback for a change notification that was lost. */
const POLL_MS = 3_000;
const BATCH = { events: 1_000, bytes: 1024 * 1024 };
/** A short log's stream table is rebuilt by then, so that the app starts out ready. */
const REPAIR_PATIENCE_MS = 2_000;

/** A log that lives in the store. Inserting the next page is the only way to append, so writers need no lock. */
export class BuiltInLog implements EventLog {
  readonly description = 'built-in';
  readonly appendOnly = true;
  readonly appendsAtomically = true;
  readonly isFair = true;
  readonly amendments = new Amendments(() => this.tail.sync().then(this.streams.readAmendments));
  readonly purger: BuiltInPurger;
  private readonly pages: TableReader<StoredPage>;
  private readonly chunks: TableReader<Chunk>;
  private readonly tail: Tail;
  private readonly streams: StreamTable;
  private readonly copier: StreamCopier;
  private readonly writer: PageWriter;
  private readonly rewriter: PageRewriter;
  private readonly commits: GroupCommit;

  private constructor(private readonly store: Store) {
    this.chunks = new TableReader(store, STREAMS);
    this.pages = new TableReader(store, PAGES);
    this.tail = new Tail(this.pages);
    this.copier = new StreamCopier(store, this.pages, this.chunks, this.tail);
    const stale = new StaleChunks(this.pages, this.chunks, this.copier, this.amendments);
    this.streams = new StreamTable(this.chunks, this.copier, this.tail, this.amendments, stale);
    this.rewriter = new PageRewriter(store, this.pages);
    this.purger = new BuiltInPurger(store, this, this.streams, this.copier, stale, this.rewriter);
    this.writer = new PageWriter(store, this.pages, this.tail);
    this.commits = new GroupCommit(store, this.tail, this.streams, this.copier, this.writer);
  }

  static async open(store: Store): Promise<BuiltInLog> {
    await store.createTables([PAGES, STREAMS]);
    const log = new BuiltInLog(store);
    await log.tail.sync();
    if (!(await log.problem())) await log.streams.readUnfinishedAmendments();
    return log;
  }

  async problem(): Promise<string | undefined> {
    const { copier } = this;
    if (copier.problem && copier.isRunning) return copier.problem;
    return pTimeout(copier.inspect(), { milliseconds: REPAIR_PATIENCE_MS, message: false }).then(
      () => copier.problem,
      (error: unknown) => `The log's stream table could not be checked or rebuilt: ${messageOf(error)}`,
    );
  }

  async inspect(inspection: LogInspection): Promise<number> {
    const { amendments } = this;
    await this.tail.sync();
    await this.copier.inspect();
    await this.streams.readAmendments();
    const [{ end }, { revision }] = [this.tail, amendments];
    const guard = async (): Promise<Guard> => {
      const taken = await this.rewriter.guard();
      await amendments.catchUp();
      if (amendments.revision > revision || amendments.unfinished.length > 0) throw amendedMeanwhile();
      return taken;
    };
    await new LogCheck(this.store, this.pages, this.chunks, this.tail, inspection, guard).run();
    return end;
  }

  beginImport(): () => void {
    return this.tail.revisions.beginImport();
  }

  writeInline(writer: InlineWriter): void {
    this.writer.inline = writer;
  }

  append(appends: readonly StreamAppend[]): Promise<Appended | 'conflict'> {
    return this.commits
      .append(appends)
      .then<Appended | 'conflict'>((outcome) => (outcome === 'conflict' ? this.unlessErased(appends) : outcome));
  }

  async *readStream(stream: string, { from = 0, allowStale }: StreamRead = {}): AsyncGenerator<readonly LogEvent[]> {
    if (!allowStale) await this.tail.sync();
    if (!this.streams.knowsAmendments) await this.streams.readAmendments();
    for await (const events of this.streams.read(stream, from)) yield this.amendments.apply(events);
  }

  async lastEvent(stream: string, { allowStale }: StreamRead = {}): Promise<LogEvent | undefined> {
    if (!allowStale) await this.tail.sync();
    const last = await this.streams.last(stream);
    if (last && !this.streams.knowsAmendments) await this.streams.readAmendments();
    return last && this.amendments.apply([last])[0];
  }

  async head(): Promise<Bookmark> {
    await this.tail.sync();
    return this.tail.head;
  }

  async contains({ position, id }: Bookmark): Promise<boolean> {
    if (position === START || (position === this.tail.head.position && id === this.tail.head.id)) return true;
    if (!Number.isSafeInteger(numberOf(position))) return false;
    const page = await this.pages.last(pagesStarting(1, numberOf(position)));
    return parseEvents(page?.value.events ?? '[]').some(
      (event) => event.position === position && (event.id === id || event.type === BLANK),
    );
  }

  async *read(after: Position, through: Position): AsyncGenerator<readonly LogEvent[]> {
    const last = numberOf(through);
    let next = numberOf(after) + 1;
    let [batch, bytes]: [LogEvent[], number] = [[], 0];
    if (next > last) return;
    for await (const pages of this.pagesHolding(next, last)) {
      for (const events of pages) {
        const first = numberOf(events[0]?.position ?? START);
        if (first > next) throw missingEvent(next);
        for (const event of events.slice(next - first, last - first + 1)) {
          batch.push(event);
          bytes += event.bytes;
          next++;
        }
        if (batch.length === 0 || (batch.length < BATCH.events && bytes < BATCH.bytes && next <= last)) continue;
        yield this.amendments.apply(batch);
        if (next > last) return;
        [batch, bytes] = [[], 0];
        await setImmediate(); // A long replay must not starve queries and heartbeats.
      }
    }
    throw missingEvent(next);
  }

  async skim(categories: readonly string[], through: Position): Promise<Skimmed | undefined> {
    const last = Math.min(this.tail.copiedThrough, numberOf(through));
    const batches = await new CategoryReader(this, this.chunks, this.copier).read(categories, last);
    return batches && { through: toPosition(last), batches };
  }

  async *follow(after: Bookmark, signal: AbortSignal): AsyncGenerator<readonly LogEvent[]> {
    if (!(await this.contains(after))) {
      throw new IndexTableError('log-mismatch', `Position ${after.position} belongs to another log`);
    }
    let mayBeBehind = true;
    const isNews = (key?: string): boolean => !key || Number(key) > Math.max(this.tail.end, this.writer.lastTried);
    const news = merge(this.store.changes(PAGES).pipe(filter(isNews)), interval(POLL_MS));
    const alarm = new Alarm(merge(this.tail.grew, news.pipe(tap(() => (mayBeBehind = true)))), signal);
    try {
      for (let { position } = after; !signal.aborted;) {
        if (mayBeBehind) {
          mayBeBehind = false;
          await this.tail.sync();
        }
        const head = toPosition(this.tail.end);
        for await (const events of this.read(position, head)) {
          if (signal.aborted) return;
          yield events;
        }
        if (head > position) position = head;
        await alarm.sleep(2 * POLL_MS);
      }
    } finally {
      alarm.stop();
    }
  }

  distance(after: Position, through: Position): number | undefined {
    const distance = numberOf(through) - numberOf(after);
    return Number.isNaN(distance) ? undefined : Math.max(0, distance);
  }

  stopRepairs(): void {
    this.copier.stopRepairs();
  }

  async close(): Promise<void> {
    await Promise.all([this.commits.close(), this.copier.close()]);
  }

  private async unlessErased(parts: readonly StreamAppend[]): Promise<'conflict'> {
    if (!this.streams.knowsAmendments) await this.streams.readAmendments();
    const revisions = this.amendments.revision < 0 ? [] : await this.streams.revisionsOf(streamsOf([{ parts }]));
    for (const [stream, revision] of revisions) if (revision === SEALED) throw streamDeleted(stream);
    return 'conflict';
  }

  /** Many pages at a time, as a log that grew one command at a time has millions. */
  private async *pagesHolding(first: number, last: number): AsyncGenerator<Iterable<readonly LogEvent[]>> {
    if (first > this.tail.copiedThrough && last <= this.tail.end) {
      yield this.tail.pages.filter((page) => page.last >= first).map((page) => page.events);
      return;
    }
    const holder = first > 1 ? (await this.pages.last(pagesStarting(1, first)))?.value : undefined;
    if (holder && holder.last >= first) yield parsedInTurn([holder]);
    const range = { ...pagesStarting((holder?.last ?? 0) + 1, last), field: 'events' };
    for await (const pages of readPages(this.pages, range)) yield parsedInTurn(pages);
  }
}

function* parsedInTurn(pages: readonly Pick<StoredPage, 'events'>[]): Generator<LogEvent[]> {
  for (const { events } of pages) yield parseEvents(events);
}
