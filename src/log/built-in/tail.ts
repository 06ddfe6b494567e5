import { LRUCache } from 'lru-cache';
import { Subject } from 'rxjs';
import { sharedCall } from '../../async/shared-call.js';
import type { TableReader } from '../../store/table-reader.js';
import { BEGINNING, type Bookmark, type LogEvent } from '../event-log.js';
import { missingEvent, openPage, pagesStarting, type LogPage, type StoredPage } from './pages.js';

const PAGES_PER_READ = 256;
const REVISION_CACHE_BYTES = 32 * 1024 * 1024;
const RECHECK_MS = 1_000;

/** This process's view of the end of the log: every page that the stream table may not hold yet. */
export class Tail {
  /** The number of the last event seen. */
  end = 0;
  head: Bookmark = BEGINNING;
  /** The stream table holds every event up to this number, and `pages` all the later ones. */
  copiedThrough = 0;
  pages: LogPage[] = [];
  readonly grew = new Subject<void>();

  private byStream = new Map<string, LogEvent[]>();
  /** Every page passes through here, so a revision that is cached is true as of `end`. */
  private readonly revisions = new LRUCache<string, number>({
    maxSize: REVISION_CACHE_BYTES,
    sizeCalculation: (_, stream) => stream.length + 64,
  });
  private lastPageStart = 0;
  private checkedAt = 0;

  constructor(private readonly reader: TableReader<StoredPage>) {}

  /** Reads what other processes have appended. */
  readonly sync = sharedCall(async (): Promise<void> => {
    await this.checkStillStored();
    if (this.end > 0 && !(await this.readOn())) return;
    // Far behind, or just started: only the pages that the stream table lacks matter.
    const last = await this.reader.last(pagesStarting(this.end + 1));
    if (!last) return;
    if (last.value.filed > this.end) this.skipTo(last.value.filed);
    while (await this.readOn());
  });

  /** Writing on after the store was emptied or restored under us would leave a gap in the log. */
  async checkStillStored(): Promise<void> {
    const start = this.lastPageStart;
    if (start === 0 || performance.now() < this.checkedAt + RECHECK_MS) return;
    if ((await this.reader.count(pagesStarting(start, start))) === 0) throw missingEvent(start);
    this.checkedAt = performance.now();
  }

  add(page: LogPage): void {
    if (page.first <= this.end) return;
    if (page.first > this.end + 1) throw missingEvent(this.end + 1);
    this.pages.push(page);
    this.group(page);
    for (const event of page.events) this.revisions.set(event.stream, event.revision);
    const { position, id } = page.events.at(-1) ?? this.head;
    this.head = { position, id };
    this.end = page.last;
    this.lastPageStart = page.first;
    this.forgetThrough(page.copiedThrough);
    this.grew.next();
  }

  forgetThrough(copiedThrough: number): void {
    if (copiedThrough <= this.copiedThrough) return;
    this.copiedThrough = copiedThrough;
    this.pages = this.pages.filter((page) => page.last > copiedThrough);
    this.byStream = new Map();
    for (const page of this.pages) this.group(page);
  }

  eventsOf(stream: string): readonly LogEvent[] {
    return this.byStream.get(stream)?.slice() ?? [];
  }

  revisionOf(stream: string): number | undefined {
    return this.byStream.get(stream)?.at(-1)?.revision ?? this.revisions.get(stream);
  }

  /** Caches a revision that was true when the log ended at `asOf`, unless later pages have come and gone unchecked. */
  remember(stream: string, revision: number, asOf: number): void {
    if (this.copiedThrough <= asOf) this.revisions.set(stream, this.revisionOf(stream) ?? revision);
  }

  private async readOn(): Promise<boolean> {
    const { items, more } = await this.reader.scan(pagesStarting(this.end + 1), PAGES_PER_READ);
    for (const { value } of items) if (value.first > this.end) this.add(openPage(value));
    return more;
  }

  private skipTo(copiedThrough: number): void {
    this.revisions.clear();
    this.end = copiedThrough;
    this.forgetThrough(copiedThrough);
  }

  private group(page: LogPage): void {
    for (const event of page.events) {
      const events = this.byStream.get(event.stream);
      if (events) events.push(event);
      else this.byStream.set(event.stream, [event]);
    }
  }
}
