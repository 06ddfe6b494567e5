import { randomInt } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { hasCode } from '../../errors.js';
import { beyond, startingWith, under } from '../../keys/key-range.js';
import type { Guard, Item, Store, Writes } from '../../store/store.js';
import { storeClosed } from '../../store/store-closed.js';
import { keysOf, type TableReader } from '../../store/table-reader.js';
import { formatCount } from '../../text/wording.js';
import type { Fields } from '../../values/plain-data.js';
import {
  hasPage,
  missingEvent,
  openPage,
  pageKey,
  pagesStarting,
  readPages,
  type LogPage,
  type PageLink,
  type StoredPage,
} from './pages.js';
import { CHUNK_KEYS, firstNumberOf, itemsOf, STREAMS, type Chunk } from './stream-chunks.js';
import type { Tail } from './tail.js';

// The stream table may come back from a backup of another moment than the pages, or not at all. Two records in it
// tell. The mark is moved after each copy and sorts first, so a dump that runs meanwhile gets one that claims too little.
// An intent is added before each copy and sorts last, so a dump that has a chunk also has its intent.

/** The table holds every event up to `through`. While `isSweeping`, it may also hold events that the log does not. */
type Mark = { readonly version: number; readonly through: number; readonly isSweeping?: true };

type Size = Readonly<Record<'pages' | 'events' | 'bytes', number>>;

const NOTHING: Size = { pages: 0, events: 0, bytes: 0 };
const MARK_KEYS = under(null);
const INTENT_KEYS = startingWith('~');

/** Copying starts at any one of these, and writers wait for it at `OVERDUE` times as much. */
const COPY_AT = { pages: 128, events: 2_000, bytes: 2 * 1024 * 1024 };
const OVERDUE = 8;
/** Another process counts as being at work on a repair for as long as it moves the mark this often. */
const RIVAL_STEP_MS = 1_000;

/** Thrown where another process has moved the mark. */
class MarkMoved extends Error {}

/** Fills the stream table from the pages, and repairs one that is missing, behind them or ahead of them. */
export class StreamCopier {
  /** Set while a repair is under way, or has failed. */
  problem: string | undefined;
  private readonly records: TableReader<Fields>;
  private readonly closing = new AbortController();
  private isSound = false;
  private running: Promise<void> | undefined;
  private readonly markReads = new Map<string, Promise<Mark | undefined>>();

  constructor(
    private readonly store: Store,
    private readonly pages: TableReader<StoredPage>,
    private readonly chunks: TableReader<Chunk>,
    private readonly tail: Tail,
  ) {
    this.records = chunks;
  }

  get isRunning(): boolean {
    return this.running !== undefined;
  }

  /** Gives what `read` finds in a table that holds every event up to the tail's start. It repairs the table if need be. */
  async whileSound<Result>(read: () => Promise<Result>, by: 'get' | 'scan'): Promise<Result> {
    for (;;) {
      while (!this.isSound) await this.run();
      const { copiedThrough } = this.tail;
      const [mark, result] = await Promise.all([copiedThrough > 0 ? this.sharedMark(by) : undefined, read()]);
      if ((mark?.through ?? 0) >= copiedThrough) return result;
      this.isSound = false;
    }
  }

  /** Looks at the table anew, and resolves once it is sound. */
  async inspect(): Promise<void> {
    await this.running?.catch(() => undefined);
    await this.run(true);
  }

  /** Resolves at once, unless the tail is far too long and must be copied first. */
  async keepUp(): Promise<void> {
    if (backlogOf(sizeOf(this.tail.pages)) >= OVERDUE) await this.run(!this.isSound, this.tail.end);
  }

  /** Copies the tail in the background if this writer's page has made that due. So writers seldom copy the same. */
  afterWriting(page: LogPage): void {
    const before = sizeOf(this.tail.pages, page.first);
    if (Math.floor(backlogOf(before)) === Math.floor(backlogOf(sizeOf([page], Infinity, before)))) return;
    this.run(!this.isSound, page.last).catch(() => undefined); // It is due again at twice the length.
  }

  /** Copies the whole tail, and gives the number up to which the table then holds every event. */
  async copyAll(): Promise<number> {
    const { end } = this.tail;
    while (!this.isSound || this.tail.copiedThrough < end) await this.run(!this.isSound, end);
    return end;
  }

  /** Commits changes that depend on how far the table is filled. A copy that is under way then starts over. */
  async change(plan: (through: number) => Promise<Omit<Writes, 'table'> | undefined>): Promise<void> {
    for (;;) {
      const mark = await this.readMark();
      const writes = await plan(mark?.through ?? 0);
      try {
        return void (writes && (await this.moveMark(mark, mark ?? { through: 0 }, writes)));
      } catch (error) {
        if (!(error instanceof MarkMoved)) throw error;
      }
    }
  }

  /** Whatever waits for a repair then fails, now or later. */
  stopRepairs(): void {
    this.closing.abort(storeClosed());
  }

  async close(): Promise<void> {
    this.stopRepairs();
    await this.running?.catch(() => undefined);
  }

  private run(inspects = true, through = 0): Promise<void> {
    const untilDone = async (): Promise<void> => {
      for (; ; inspects = true) {
        try {
          return await this.bringUp(inspects, through);
        } catch (error) {
          if (!(error instanceof MarkMoved)) throw error;
          if (this.problem) await this.whileRivalWorks();
        }
      }
    };
    return (this.running ??= untilDone().finally(() => (this.running = undefined)));
  }

  private async bringUp(inspects: boolean, through: number): Promise<void> {
    const { tail } = this;
    const { copiedThrough, pages } = tail;
    let mark = await this.readMark();
    if (inspects || mark?.isSweeping) mark = await this.withoutForeignEvents(mark);
    if ((mark?.through ?? 0) < copiedThrough) mark = await this.refill(mark, copiedThrough);
    [this.isSound, this.problem] = [true, undefined];
    const copied = mark?.through ?? 0;
    const uncopied = pages.filter(({ last }) => last > copied && last <= through);
    if (uncopied.length > 0) await this.copy(mark, uncopied, itemsOf(uncopied));
    tail.forgetThrough(Math.min(through, uncopied.at(-1)?.last ?? copied));
  }

  private async refill(mark: Mark | undefined, through: number): Promise<Mark | undefined> {
    const range = pagesStarting((mark?.through ?? 0) + 1, through);
    this.startRepair(mark?.through ?? 0);
    for await (const stored of readPages(this.pages, range)) {
      const pages = stored.map(openPage);
      if (pages[0]?.first !== (mark?.through ?? 0) + 1) throw missingEvent((mark?.through ?? 0) + 1);
      const chunks = [...itemsOf(pages)];
      // MongoDB takes far longer to refuse a key that it has than to find it.
      const areStored = await this.chunks.mapEach(keysOf(chunks), Boolean);
      mark = await this.copy(
        mark,
        pages,
        chunks.filter((_, at) => !areStored[at]),
      );
      this.startRepair(mark.through);
    }
    if ((mark?.through ?? 0) < through) throw missingEvent((mark?.through ?? 0) + 1);
    return mark;
  }

  private async copy(mark: Mark | undefined, pages: readonly LogPage[], chunks: Iterable<Item>): Promise<Mark> {
    const { first, last, token } = pages.at(-1) as LogPage;
    const intent = [{ key: intentKey(last), value: { first, last, token } }];
    await this.store.load(STREAMS, intent);
    await this.store.load(STREAMS, chunks);
    try {
      return await this.moveMark(mark, { through: last });
    } catch (error) {
      // A restore may have moved the mark, and taken the intent away before the chunks came.
      if (error instanceof MarkMoved) await this.store.load(STREAMS, intent);
      throw error;
    }
  }

  /** Removes what was copied from pages that the log no longer has. Gives a mark that claims nothing beyond the rest. */
  private async withoutForeignEvents(mark: Mark | undefined): Promise<Mark | undefined> {
    const { vouched, isAhead } = await this.lastTrueIntent();
    if (mark && !mark.isSweeping && !isAhead && mark.through <= vouched) return mark;
    // A mark without its intent is what an interrupted restore leaves, and any chunk may then be missing.
    const through = isAhead || mark?.isSweeping ? Math.min(mark?.through ?? 0, vouched) : 0;
    for await (const items of this.records.inChunks({ from: CHUNK_KEYS.from, to: INTENT_KEYS.to })) {
      this.startRepair(through);
      if (!isAhead) await this.tail.sync();
      const limit = isAhead ? vouched : this.tail.end;
      const foreign = items.filter(({ value }) => Number(value.last ?? firstNumberOf(value as Chunk)) > limit);
      mark = await this.moveMark(mark, { through, isSweeping: true }, { deletes: keysOf(foreign) });
    }
    return mark && this.moveMark(mark, { through });
  }

  private async lastTrueIntent(): Promise<{ vouched: number; isAhead: boolean }> {
    for (let range = INTENT_KEYS; ;) {
      const item = await this.records.last(range);
      const intent = item?.value as (PageLink & { last: number }) | undefined;
      if (!item || !intent || (await hasPage(this.pages, intent))) {
        return { vouched: intent?.last ?? 0, isAhead: range !== INTENT_KEYS };
      }
      // Where it is the pages that were restored under this process, the table is not for it to change.
      await this.tail.confirm();
      this.startRepair(0);
      range = beyond(range, item.key, true);
    }
  }

  private async moveMark(
    from: Mark | undefined,
    to: Omit<Mark, 'version'>,
    writes?: Omit<Writes, 'table'>,
  ): Promise<Mark> {
    // Random, as a counter would repeat its values after a restore.
    const value = { ...to, version: randomInt(2 ** 47) };
    const guard: Guard = { table: STREAMS, key: MARK_KEYS.from, expected: from?.version ?? 'absent', value };
    const outcome = await this.store
      .commit({ guards: [guard], writes: [{ table: STREAMS, ...writes }] })
      .catch((error: unknown) => (hasCode(error, 'outcome-unknown') ? 'conflict' : Promise.reject(error as Error)));
    if (outcome === 'conflict') throw new MarkMoved();
    return value;
  }

  private startRepair(through: number): void {
    this.closing.signal.throwIfAborted();
    const done = `${formatCount(through)} of ${formatCount(this.tail.end)} events`;
    this.problem = `The log's stream table is being rebuilt from its pages (${done}). Commands wait for that`;
    this.isSound = false;
  }

  private async whileRivalWorks(): Promise<void> {
    for (let before: Mark | undefined, mark = await this.readMark(); mark?.version !== before?.version;) {
      if (mark && !mark.isSweeping && mark.through >= this.tail.copiedThrough) return;
      this.startRepair(mark?.through ?? 0);
      await setTimeout(RIVAL_STEP_MS, undefined, { signal: this.closing.signal }).catch(() => undefined);
      [before, mark] = [mark, await this.readMark()];
    }
  }

  /** One reading for all the gets, or all the scans, of this turn of the event loop. It goes in their round trip. */
  private sharedMark(by: 'get' | 'scan'): Promise<Mark | undefined> {
    let read = this.markReads.get(by);
    if (read) return read;
    setImmediate(() => this.markReads.delete(by));
    read =
      by === 'get' ? this.readMark() : this.records.scan(MARK_KEYS, 2).then(({ items }) => items[0]?.value as Mark);
    this.markReads.set(by, read);
    return read;
  }

  private readMark(): Promise<Mark | undefined> {
    return this.records.get(MARK_KEYS.from) as Promise<Mark | undefined>;
  }
}

function intentKey(last: number): string {
  return INTENT_KEYS.from + pageKey(last);
}

/** Adds up the pages that start before an event. */
function sizeOf(all: readonly LogPage[], before = Infinity, { pages, events, bytes } = NOTHING): Size {
  for (const page of all) {
    if (page.first >= before) break;
    pages++;
    events += page.events.length;
    bytes += page.events.length * (page.events[0]?.bytes ?? 0);
  }
  return { pages, events, bytes };
}

/** How many times over so much is due to be copied. */
function backlogOf({ pages, events, bytes }: Size): number {
  return Math.max(pages / COPY_AT.pages, events / COPY_AT.events, bytes / COPY_AT.bytes);
}
