import pRetry from 'p-retry';
import { hasCode, type IndexTableError } from '../../errors.js';
import type { Commit, Guard, Store } from '../../store/store.js';
import type { TableReader } from '../../store/table-reader.js';
import type { InlineWriter } from '../event-log.js';
import { toPosition } from '../position.js';
import { layOutPage, type Append, type LogEnd } from './lay-out-page.js';
import { numberOf, openPage, pageKey, PAGES, type LogPage, type PageLink, type StoredPage } from './pages.js';
import type { Tail } from './tail.js';

const RESEND = { retries: Infinity, minTimeout: 20, maxTimeout: 1_000, maxRetryTime: 30_000 };

/** What came of a try to write the next page. */
export type Tried<Each> =
  | { readonly page: LogPage; readonly accepted: ReadonlyMap<Each, number> }
  /** This append can be in no page. Nothing was written. */
  | { readonly culprit: Each; readonly error: IndexTableError }
  | 'lost';

/** Writes the next page, with the rows of the inline projections if there are any. */
export class PageWriter {
  inline: InlineWriter | undefined;
  /** The number of the page that this writer last tried to insert. If it lost, it reads the winner's page anyway. */
  lastTried = 0;

  constructor(
    private readonly store: Store,
    private readonly pages: TableReader<StoredPage>,
    private readonly tail: Tail,
  ) {}

  /** At least one of the appends must expect the revisions that it finds. A page that is too large is halved. */
  async write<Each extends Append>(appends: readonly Each[], at: LogEnd): Promise<Tried<Each>> {
    const [{ tail }, { end, lastPage }] = [this, at];
    const { page: stored, accepted } = layOutPage(appends, at);
    const page = openPage(stored);
    try {
      const inlineWrites = await this.inline?.prepare(toPosition(end), page.events, accepted.size > 1);
      if (!(await this.commit(stored, lastPage, inlineWrites))) return 'lost';
    } catch (error) {
      this.inline?.finish(false);
      if (!hasCode(error, 'handler-failed', 'invalid-event', 'too-large')) throw error;
      // The rows that it failed on may be stale, if another process has appended since.
      await tail.sync();
      if (tail.end > end) return 'lost';
      const inPage = [...accepted.keys()];
      if (error.code === 'too-large' && inPage.length > 1) return this.write(inPage.slice(0, inPage.length >> 1), at);
      const failed = error.code === 'too-large' ? 0 : numberOf(String(error.details.position));
      const culprit = inPage.find((append) => (accepted.get(append) as number) >= failed);
      if (!culprit) throw error;
      return { culprit, error };
    }
    tail.add(page);
    return { page, accepted };
  }

  /** Whether the page is now in the log. */
  private async commit(page: StoredPage, previous: PageLink | undefined, inlineWrites: Commit = {}): Promise<boolean> {
    // Without `after`, a writer would carry on beyond the end of a backup that was restored under it.
    const after = previous && { key: pageKey(previous.first), token: previous.token };
    const insert: Guard = { table: PAGES, key: pageKey(page.first), expected: 'absent', value: page, after };
    this.lastTried = page.first;
    try {
      const guards = [insert, ...(inlineWrites.guards ?? [])];
      const outcome = await this.store.commit({ guards, writes: inlineWrites.writes });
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
      return pRetry(resend, { ...RESEND, shouldRetry: (failed) => !hasCode(failed.error, 'closed') }).catch(() => {
        throw error;
      });
    }
  }
}
