import type { Batch } from '../../store/store.js';
import type { LogEvent } from '../event-log.js';
import type { Position } from '../position.js';

/** Something that commits in the same transaction as a page: inline projections. */
export interface PageRider {
  /**
   * The writes that go with a page's events, which come just after a position.
   * Throws `handler-failed` or `invalid-event`, with a `position` among its details, to refuse that event's append.
   * Throws `too-large`, where the page can be split, to ask for that.
   */
  prepare(after: Position, events: readonly LogEvent[], canSplit: boolean): Promise<Batch>;
  /** Says whether what was last prepared is now stored. If not, it may have been stale. */
  settle(isCommitted: boolean): void;
}
