import { setImmediate, setTimeout } from 'node:timers/promises';
import pRetry from 'p-retry';
import { hasCode, IndexTableError } from '../../errors.js';
import type { Commit, Store } from '../../store/store.js';
import type { TableReader } from '../../store/table-reader.js';
import { NO_STREAM, type Appended, type InlineWriter, type StreamAppend } from '../event-log.js';
import { toPosition } from '../position.js';
import { layOutPage } from './lay-out-page.js';
import { numberOf, openPage, pageKey, PAGES, type LogPage, type StoredPage } from './pages.js';
import type { StreamTable } from './stream-table.js';
import type { Tail } from './tail.js';

const PAGE_BYTES = 1024 * 1024;
const PAGE_CALLS = 1_000;
const DEADLINE_MS = 30_000;
/** A writer that never pauses would win every page, as its rivals must first read the last one. */
const PAGES_BETWEEN_PAUSES = 64;

interface Call {
  readonly appends: readonly StreamAppend[];
  readonly resolve: (outcome: Appended | 'conflict') => void;
  readonly reject: (error: unknown) => void;
}

/** Group commit: the appends that arrive while one page is being written become the next. */
export class PageWriter {
  inline: InlineWriter | undefined;
  /** The number of the page that this writer last tried to insert. If it lost, it reads the winner's page anyway. */
  offered = 0;
  private readonly queue: Call[] = [];
  private draining: Promise<void> | undefined;

  constructor(
    private readonly store: Store,
    private readonly pages: TableReader<StoredPage>,
    private readonly tail: Tail,
    private readonly streams: StreamTable,
  ) {}

  append(appends: readonly StreamAppend[]): Promise<Appended | 'conflict'> {
    return new Promise((resolve, reject) => {
      this.queue.push({ appends, resolve, reject });
      this.draining ??= this.drain();
    });
  }

  async idle(): Promise<void> {
    await this.draining;
  }

  private async drain(): Promise<void> {
    await setImmediate();
    for (let written = 1; this.queue.length > 0; written++) {
      const startedAt = performance.now();
      await this.writeGroup(this.takeGroup());
      await setImmediate();
      if (written % PAGES_BETWEEN_PAUSES === 0 && this.queue.length > 0) {
        await setTimeout(Math.min(2 * (performance.now() - startedAt), 50));
      }
    }
    this.draining = undefined;
  }

  private takeGroup(): Call[] {
    let [count, bytes] = [0, 0];
    for (const { appends } of this.queue) {
      for (const { stream, events } of appends) {
        for (const event of events) bytes += stream.length + event.data.length + (event.metadata?.length ?? 0) + 100;
      }
      if (count > 0 && (bytes > PAGE_BYTES || count === PAGE_CALLS)) break;
      count++;
    }
    return this.queue.splice(0, count);
  }

  private async writeGroup(group: readonly Call[]): Promise<void> {
    const calls = new Set(group);
    try {
      await this.streams.keepUp();
      await this.tail.checkStillStored();
      for (let since = performance.now(), left = calls.size; !(await this.tryPage(calls)); left = calls.size) {
        // A try that rejected one failing append has made progress, so the others get their full time again.
        if (calls.size < left) since = performance.now();
        if (performance.now() > since + DEADLINE_MS)
          throw new IndexTableError('unavailable', 'Other writers kept the log busy');
      }
    } catch (error) {
      this.inline?.finish(false);
      if (!hasCode(error, 'too-large') || calls.size < 2) return calls.forEach((call) => call.reject(error));
      await this.writeGroup([...calls].slice(0, calls.size >> 1));
      await this.writeGroup([...calls].slice(calls.size >> 1));
    }
  }

  /** True once every call has its answer. */
  private async tryPage(calls: Set<Call>): Promise<boolean> {
    const appends = [...calls].flatMap((call) => call.appends);
    // Read before the revisions: if another writer appends meanwhile, it takes this number, and our page is refused.
    const { end, copiedThrough } = this.tail;
    const revisions = await this.streams.revisionsOf(new Set(appends.map(({ stream }) => stream)));
    const isAhead = ({ stream, expected }: StreamAppend): boolean =>
      expected !== 'any' && expected > (revisions.get(stream) ?? NO_STREAM);
    if (appends.some(isAhead)) await this.tail.sync();
    if (this.tail.end > end) return false;

    const { page: stored, accepted } = layOutPage([...calls], revisions, { end, copiedThrough });
    const page = openPage(stored);
    if (accepted.size > 0) {
      let inlineWrites: Commit | undefined;
      try {
        inlineWrites = await this.inline?.prepare(toPosition(end), page.events, accepted.size > 1);
      } catch (error) {
        if (!hasCode(error, 'handler-failed', 'invalid-event')) throw error;
        // The rows that it failed on may be stale, if another process has appended since.
        await this.tail.sync();
        if (this.tail.end > end) return false;
        const failed = numberOf(String(error.details.position));
        const [culprit] = [...accepted].find(([, last]) => last >= failed) ?? [];
        if (culprit && calls.delete(culprit)) culprit.reject(error);
        return false;
      }
      if (!(await this.commit(stored, inlineWrites))) return this.tail.sync().then(() => false);
      this.tail.add(page);
    }
    for (const call of calls) call.resolve(outcomeOf(call, page, accepted.get(call)));
    return true;
  }

  /** Whether the page is now in the log. */
  private async commit(page: StoredPage, inlineWrites: Commit = {}): Promise<boolean> {
    const insert = { table: PAGES, key: pageKey(page.first), expected: 'absent', value: page } as const;
    this.offered = page.first;
    try {
      const outcome = await this.store.commit({
        guards: [insert, ...(inlineWrites.guards ?? [])],
        writes: inlineWrites.writes,
      });
      this.inline?.finish(outcome === 'committed');
      return outcome === 'committed';
    } catch (error) {
      if (!hasCode(error, 'outcome-unknown')) throw error;
      this.inline?.finish(false);
      // An insert whose reply was lost may yet be applied. So the same page is sent until some page is under its key.
      const resend = async (): Promise<boolean> => {
        if ((await this.store.commit({ guards: [insert] })) === 'committed') return true;
        const winner = await this.pages.get(insert.key);
        if (!winner) throw error;
        return winner.token === page.token;
      };
      const patience = { retries: Infinity, minTimeout: 20, maxTimeout: 1_000, maxRetryTime: DEADLINE_MS };
      return pRetry(resend, { ...patience, shouldRetry: (failed) => !hasCode(failed.error, 'closed') }).catch(() => {
        throw error;
      });
    }
  }
}

function outcomeOf(call: Call, page: LogPage, last: number | undefined): Appended | 'conflict' {
  const end = (last ?? 0) - page.first + 1;
  const event = page.events[end - 1];
  if (!event) return 'conflict';
  const events = page.events.slice(end - (call.appends.at(-1)?.events.length ?? 0), end);
  return { position: event.position, revision: event.revision, events };
}
