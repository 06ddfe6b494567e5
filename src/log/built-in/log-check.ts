import { LRUCache } from 'lru-cache';
import { digest } from '../../keys/key-codec.js';
import type { Guard, Item, Store, Writes } from '../../store/store.js';
import { keysOf, type TableReader } from '../../store/table-reader.js';
import { amendedMeanwhile } from '../amendments/amendment.js';
import type { LogEvent, LogInspection } from '../event-log.js';
import { toPosition } from '../position.js';
import { eventsIn, numberOf, pagesStarting, readPages, type StoredPage } from './pages.js';
import { RevisionCheck } from './revision-check.js';
import { CHUNK_KEYS, chunksOf, firstNumberOf, pointersOf, STREAMS, type Chunk } from './stream-chunks.js';
import type { Tail } from './tail.js';

/** Chunks are counted by the block of this many events that they start in, to find extra ones in little memory. */
const BLOCK = 1_000;
const BLOCKS_KEPT = 500;

/** One check of the pages' order, of each stream's revisions, and of the stream table against the pages. */
export class LogCheck {
  /** The log as it was when the check began. What comes later is left out. */
  private readonly start: Pick<Tail, 'end' | 'copiedThrough'> & { readonly uncopied: readonly LogEvent[] };
  /** By block: the stored chunks that no page has accounted for. */
  private readonly unmatched = new Map<number, number>();
  /** The chunks that the pages of a block make. Only read where something looks wrong. */
  private readonly digestsByBlock = new LRUCache<number, Set<string>>({
    max: BLOCKS_KEPT,
    fetchMethod: (block) => this.readDigests(block),
  });
  private readonly unmended: string[] = [];
  private isTableWrong = false;

  constructor(
    private readonly store: Store,
    private readonly pages: TableReader<StoredPage>,
    private readonly chunks: TableReader<Chunk>,
    private readonly tail: Tail,
    private readonly inspection: LogInspection,
    /** Throws if pages may have been rewritten since the check began, and otherwise gives a guard against that. */
    private readonly guard: () => Promise<Guard>,
  ) {
    const { end, copiedThrough } = tail;
    this.start = { end, copiedThrough, uncopied: tail.pages.flatMap(({ events }) => events) };
  }

  async run(): Promise<void> {
    let faults = await this.checkRevisions();
    await this.checkPages();
    if ([...this.unmatched.values()].some((count) => count > 0)) await this.findExtraChunks();
    // The revisions in a stream table that differs from the pages say nothing of theirs.
    if (this.isTableWrong) faults = this.inspection.repair ? await this.checkRevisions() : [];
    if (faults.length > 0) await this.guard();
    for (const fault of faults) this.inspection.found(fault);
  }

  private async checkRevisions(): Promise<string[]> {
    const check = new RevisionCheck(this.start.uncopied);
    for await (const chunks of this.storedChunks()) {
      for (const { value } of chunks) {
        this.count(value, 1);
        check.follow(eventsIn(value));
      }
    }
    return check.finish();
  }

  private async checkPages(): Promise<void> {
    const { start, inspection } = this;
    let previous: { readonly last: number; readonly token?: string } = { last: 0 };
    for await (const stored of readPages(this.pages, pagesStarting(0, start.end))) {
      const copied: { events: LogEvent[] }[] = [];
      for (const page of stored) {
        const events = eventsIn(page);
        for (const fault of faultsOf(page, events, previous)) inspection.found(fault);
        if (page.last <= start.copiedThrough) copied.push({ events });
        previous = page;
      }
      await this.compare([...chunksOf(copied)]);
      await this.findMissing([...pointersOf(copied)]);
      await inspection.pace();
    }
    if (previous.last < start.end) inspection.found(gap(previous.last, start.end + 1));
  }

  private async compare(expected: readonly Item<Chunk>[]): Promise<void> {
    const found = await this.chunks.mapEach(keysOf(expected), (stored, at) =>
      stored?.events === expected[at]?.value.events ? expected[at]?.value : stored,
    );
    const updates = new Map<string, Item<Chunk>>();
    for (const [at, chunk] of expected.entries()) {
      const stored = found[at];
      if (stored && stored !== chunk.value && (await this.isInPages({ key: chunk.key, value: stored }))) {
        // A chunk that was rewritten after its page was read looks the same.
        await this.guard();
        this.inspection.found(`Two events are ${placeOf(chunk.value)}`);
        continue;
      }
      if (stored) this.count(stored, -1);
      if (stored === chunk.value) continue;
      this.foundInTable(stored ? `differs from the log at ${placeOf(chunk.value)}` : `lacks ${placeOf(chunk.value)}`);
      updates.set(chunk.key, chunk);
    }
    await this.mend({ updates: [...updates.values()] });
  }

  private async findMissing(pointers: readonly Item[]): Promise<void> {
    const areStored = await this.chunks.mapEach(keysOf(pointers), Boolean);
    const updates = pointers.filter((_, at) => !areStored[at]);
    for (const { value } of updates) this.foundInTable(`lacks a pointer to ${toPosition(Number(value.last))}`);
    await this.mend({ updates });
  }

  private async findExtraChunks(): Promise<void> {
    for await (const chunks of this.storedChunks()) {
      const deletes: string[] = [];
      for (const chunk of chunks) {
        if (!this.unmatched.get(blockOf(chunk.value)) || (await this.isInPages(chunk))) continue;
        this.foundInTable(`has ${placeOf(chunk.value)}, which the log does not`);
        deletes.push(chunk.key);
      }
      await this.mend({ deletes });
    }
  }

  /** Without those that writers may have copied since the check began. */
  private async *storedChunks(): AsyncGenerator<Item<Chunk>[]> {
    const { tail, start } = this;
    const isNew = (number: number): boolean => number > start.copiedThrough && number <= tail.end;
    for await (const chunks of this.chunks.inChunks(CHUNK_KEYS)) {
      if (chunks.some(({ value }) => firstNumberOf(value) > tail.end)) await tail.sync();
      yield chunks.filter(({ value }) => !isNew(firstNumberOf(value)));
      await this.inspection.pace();
    }
  }

  private async isInPages(chunk: Item<Chunk>): Promise<boolean> {
    return (await this.digestsByBlock.forceFetch(blockOf(chunk.value))).has(digestOf(chunk));
  }

  private async readDigests(block: number): Promise<Set<string>> {
    const holder = await this.pages.last(pagesStarting(1, block * BLOCK));
    const digests = new Set<string>();
    for await (const stored of readPages(this.pages, pagesStarting(holder?.value.first ?? 1, (block + 1) * BLOCK))) {
      for (const chunk of chunksOf(stored.map((page) => ({ events: eventsIn(page) })))) digests.add(digestOf(chunk));
    }
    return digests;
  }

  private foundInTable(fault: string): void {
    this.unmended.push(`The stream table ${fault}`);
    this.isTableWrong = true;
  }

  private async mend(writes: Omit<Writes, 'table'>): Promise<void> {
    if (this.unmended.length === 0) return;
    const [{ repair, found }, guards] = [this.inspection, [await this.guard()]];
    const outcome = repair && (await this.store.commit({ guards, writes: [{ table: STREAMS, ...writes }] }));
    if (outcome === 'conflict') throw amendedMeanwhile();
    for (const fault of this.unmended.splice(0)) found(fault, repair);
  }

  private count(chunk: Chunk, change: 1 | -1): void {
    this.unmatched.set(blockOf(chunk), (this.unmatched.get(blockOf(chunk)) ?? 0) + change);
  }
}

function* faultsOf(
  { first, last, after }: StoredPage,
  events: readonly LogEvent[],
  previous: { readonly last: number; readonly token?: string },
): Generator<string> {
  const page = `The page at ${toPosition(first)}`;
  if (first > previous.last + 1) yield gap(previous.last, first);
  else if (first <= previous.last) yield `${page} overlaps the page before it`;
  else if (after !== undefined && after !== previous.token) yield `${page} is of another log than the page before it`;
  if (events.length !== last - first + 1 || events.some(({ position }, at) => numberOf(position) !== first + at)) {
    yield `${page} does not have each event up to ${toPosition(last)} in order`;
  }
}

function gap(before: number, after: number): string {
  return `The events from ${toPosition(before + 1)} to ${toPosition(after - 1)} are missing`;
}

function digestOf({ key, value }: Item<Chunk>): string {
  return digest(key + value.events);
}

function blockOf(chunk: Chunk): number {
  return Math.floor(firstNumberOf(chunk) / BLOCK) || 0;
}

function placeOf(chunk: Chunk): string {
  const [event] = eventsIn(chunk);
  return event ? `revision ${event.revision} of stream ${JSON.stringify(event.stream)}` : 'a damaged item';
}
