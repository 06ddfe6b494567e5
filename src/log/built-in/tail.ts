import { LRUCache } from 'lru-cache';
import { Subject } from 'rxjs';
import { sharedCall } from '../../async/shared-call.js';
import type { IndexTableError } from '../../errors.js';
import type { TableReader } from '../../store/table-reader.js';
import { AMENDMENTS, type StoredRecord } from '../amendments/amendment.js';
import { BEGINNING, type Bookmark, type LogEvent } from '../event-log.js';
import {
  hasPage,
  missingEvent,
  openPage,
  pagesStarting,
  revisionAfter,
  type LogPage,
  type PageLink,
  type StoredPage,
} from './pages.js';
import { RevisionCache } from './revision-cache.js';

const PAGES_PER_READ = 256;
const TOKENS_KEPT = 4_096;
const RECHECK_MS = 1_000;

/** This process's view of the end of the log: every page that the stream table may not hold yet. */
export class Tail {
  /** The number of the last event seen. */
  end = 0;
  head: Bookmark = BEGINNING;
  lastPage: PageLink | undefined;
  /** The stream table holds every event up to this number, and `pages` all the later ones. */
  copiedThrough = 0;
  pages: LogPage[] = [];
  readonly grew = new Subject<LogPage>();
  /** Unless this is set, a process that is far behind skips the pages that the stream table holds. */
  readsEveryPage = false;
  /** When the tail was last known to be the whole log, by `performance.now`. */
  currentAt = -Infinity;
  /** Every page passes through here, so a revision that is cached is true as of `end`. */
  readonly revisions = new RevisionCache();

  private byStream = new Map<string, LogEvent[]>();
  /** The latest pages' tokens, by their last event. */
  private readonly tokens = new LRUCache<number, string>({ max: TOKENS_KEPT });
  private confirmedAt = 0;
  /** The last record that has emptied streams. */
  private resetAt = 0;
  /** Once the log has turned out to be another, nothing that this process has cached can be trusted again. */
  private mismatch: IndexTableError | undefined;

  constructor(private readonly reader: TableReader<StoredPage>) {}

  /** Reads what other processes have appended. */
  readonly sync = sharedCall(async (): Promise<void> => {
    this.throwIfMismatched();
    const [{ end }, startedAt] = [this, performance.now()];
    if (end === 0 || (await this.readOn())) {
      const last = await this.reader.last(pagesStarting(this.end + 1));
      if (last && last.value.filed > this.end && !this.readsEveryPage) this.skipTo(last.value.filed);
      while (last && (await this.readOn()));
    }
    if (this.end === end && startedAt > this.confirmedAt + RECHECK_MS) await this.confirm();
    this.currentAt = startedAt;
  });

  /** Throws `log-mismatch` if the store has lost the last page, as it does when an older backup is restored. */
  async confirm(): Promise<void> {
    const { lastPage } = this;
    if (lastPage && !(await hasPage(this.reader, lastPage))) this.fail(lastPage.first);
    this.confirmedAt = performance.now();
  }

  throwIfMismatched(): void {
    if (this.mismatch) throw this.mismatch;
  }

  add(page: LogPage): void {
    if (page.last <= this.end) return;
    const token = this.tokens.peek(this.end);
    if (page.first !== this.end + 1 || (token && page.after && page.after !== token)) this.fail(this.end);
    this.pages.push(page);
    this.group(page);
    for (const event of page.events) this.revisions.set(event.stream, revisionAfter(event));
    const last = page.events.at(-1);
    const { position, id } = last ?? this.head;
    this.head = { position, id };
    this.end = page.last;
    this.lastPage = { first: page.first, token: page.token };
    this.tokens.set(page.last, page.token);
    this.confirmedAt = performance.now();
    this.forgetThrough(page.copiedThrough);
    if (last?.stream === AMENDMENTS) this.forgetAmended(last.data as StoredRecord);
    this.grew.next(page);
  }

  /** Whether the log recently ended at this event, with the page of this token. */
  hasEndedAt(end: number, token: string | undefined): boolean {
    return end === 0 || (token !== undefined && this.tokens.peek(end) === token);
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
    const last = this.byStream.get(stream)?.at(-1);
    return last ? revisionAfter(last) : this.revisions.get(stream);
  }

  /** Caches a revision that was true when the log ended at `asOf`, unless later pages have come and gone unchecked. */
  remember(stream: string, revision: number, asOf: number): void {
    if (this.copiedThrough <= asOf && this.resetAt <= asOf)
      this.revisions.set(stream, this.revisionOf(stream) ?? revision);
  }

  private async readOn(): Promise<boolean> {
    const { items, more } = await this.reader.scan(pagesStarting(this.end + 1), PAGES_PER_READ);
    for (const { value } of items) if (value.first > this.end) this.add(openPage(value));
    return more;
  }

  private forgetAmended({ kind, filed = 0 }: StoredRecord): void {
    this.forgetThrough(filed);
    if (kind !== 'reset') return;
    this.revisions.clear();
    this.resetAt = this.end;
  }

  private skipTo(copiedThrough: number): void {
    this.revisions.clear();
    this.end = copiedThrough;
    this.forgetThrough(copiedThrough);
  }

  private fail(number: number): never {
    throw (this.mismatch ??= missingEvent(number));
  }

  private group(page: LogPage): void {
    for (const event of page.events) {
      const events = this.byStream.get(event.stream);
      if (events) events.push(event);
      else this.byStream.set(event.stream, [event]);
    }
  }
}
