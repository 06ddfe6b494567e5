import { randomInt } from 'node:crypto';
import { NIL } from 'uuid';
import { hasCode } from '../../errors.js';
import type { Guard, Item, Store } from '../../store/store.js';
import type { TableReader } from '../../store/table-reader.js';
import { BLANK } from '../amendments/amendment.js';
import type { LogEvent } from '../event-log.js';
import { formatEvents, pageKey, PAGES, pagesStarting, parseEvents, type StoredPage } from './pages.js';
import { itemsOf, STREAMS } from './stream-chunks.js';

/** Before the first page, as only a read of that table binds later reads of it. Its version changes with each rewrite. */
const LOCK_KEY = '#rewrite';
const PAGES_AT_ONCE = { first: 8, most: 256, bytes: 4 * 1024 * 1024 };

/** Changes events where they stand, in their pages and the stream table at once. Numbers and tokens stay. */
export class PageRewriter {
  constructor(
    private readonly store: Store,
    private readonly pages: TableReader<StoredPage>,
  ) {}

  /** Take it before reading pages. A commit under it fails if any page has been rewritten since. */
  async guard(): Promise<Guard> {
    const expected = ((await this.pages.get(LOCK_KEY)) as { version?: number } | undefined)?.version ?? 'absent';
    // Random, as a counter would repeat its values after a restore.
    return { table: PAGES, key: LOCK_KEY, expected, value: { version: randomInt(2 ** 47) } };
  }

  /** The pages that hold some events, a few at a time. */
  async *pagesHolding(numbers: readonly number[]): AsyncGenerator<StoredPage[]> {
    const sorted = numbers.toSorted((one, other) => one - other);
    for (let [next, count, span] = [0, PAGES_AT_ONCE.first, 1]; next < sorted.length;) {
      // Events that lie close together are mostly in one page, so each read starts about a page further on.
      const wanted: number[] = [];
      for (let at = next; at < sorted.length && wanted.length < count; at++) {
        if (Number(sorted[at]) >= (wanted.at(-1) ?? -Infinity) + span) wanted.push(Number(sorted[at]));
      }
      const found = await Promise.all(wanted.map((number) => this.pages.last(pagesStarting(1, number))));
      const pages = [...new Map(found.flatMap((item) => (item ? [[item.key, item.value]] : []))).values()];
      const isFound = (number: number): boolean =>
        wanted.includes(number) || pages.some(({ first, last }) => first <= number && number <= last);
      const end = sorted.findLastIndex((number) => number <= Math.max(pages.at(-1)?.last ?? 0, ...wanted)) + 1;
      const missed = sorted.slice(next, end).filter((number) => !isFound(number));
      sorted.splice((next = end - missed.length), missed.length, ...missed);
      if (pages.length === 0) continue;
      const bytes = pages.reduce((sum, { events }) => sum + events.length, 0);
      count = Math.min(Math.ceil((pages.length * PAGES_AT_ONCE.bytes) / bytes), 4 * count, PAGES_AT_ONCE.most);
      span = Math.min(...pages.map(({ first, last }) => last - first + 1));
      yield pages;
    }
  }

  /** False if another process has rewritten pages meanwhile, or if `isCurrent` says so. It is asked under the guard. */
  async rewrite(
    numbers: readonly number[],
    edit: (event: LogEvent) => LogEvent,
    isCurrent: () => Promise<boolean>,
  ): Promise<boolean> {
    if (numbers.length === 0) return true;
    let guard = await this.guard();
    if (!(await isCurrent())) return false;
    for await (const stored of this.pagesHolding(numbers)) {
      const changes = stored.flatMap((page) => rewritten(page, edit) ?? []);
      if (changes.length === 0) continue;
      const writes = [
        { table: PAGES, updates: changes.map(({ page }) => page) },
        { table: STREAMS, updates: changes.flatMap(({ items }) => items) },
      ];
      const outcome = await this.store
        .commit({ guards: [guard], writes })
        .catch((error: Error) => (hasCode(error, 'outcome-unknown') ? 'conflict' : Promise.reject(error)));
      if (outcome === 'conflict') return false;
      guard = { ...guard, expected: Number(guard.value.version), value: { version: randomInt(2 ** 47) } };
    }
    return true;
  }
}

function rewritten(page: StoredPage, edit: (event: LogEvent) => LogEvent): { page: Item; items: Item[] } | undefined {
  const changed = new Set<string>();
  const events = parseEvents(page.events).map((event) => {
    const edited = edit(event);
    if (edited === event) return event;
    changed.add(edited.stream);
    // An id may have been made from an idempotency key.
    return edited.type === BLANK ? { ...edited, id: NIL } : edited;
  });
  if (changed.size === 0) return undefined;
  const items = [...itemsOf([{ events: events.filter(({ stream }) => changed.has(stream)) }])];
  return { page: { key: pageKey(page.first), value: { ...page, events: formatEvents(events, true) } }, items };
}
