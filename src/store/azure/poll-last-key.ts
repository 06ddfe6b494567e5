import { defer, filter, map, mergeMap, repeat, retry, startWith, timer, type Observable } from 'rxjs';
import type { Change } from '../change-hints.js';

/** Polls come quickly after another process has written, and ever more slowly while none does. */
const PAUSE = { shortestMs: 50, longestMs: 1_000, growth: 1.2 };

/**
 * The service has no change feed, but one request finds a table's last key, and so all that is new in a log.
 * `lastKey` gives nothing for a key that this process wrote. It emits once at its start, as it has nothing to compare with.
 */
export function pollLastKey(table: string, lastKey: () => Promise<string | undefined>): Observable<Change> {
  let [pauseMs, seen]: [number, string | undefined] = [PAUSE.longestMs, undefined];
  const isNews = (key: string | undefined): boolean => {
    const isNew = key !== undefined && key !== seen;
    pauseMs = isNew ? PAUSE.shortestMs : Math.min(pauseMs * PAUSE.growth, PAUSE.longestMs);
    seen = key;
    return isNew;
  };
  return defer(() => timer(pauseMs)).pipe(
    mergeMap(lastKey),
    filter(isNews),
    repeat(),
    retry({ delay: PAUSE.longestMs }),
    startWith(undefined),
    map((key) => ({ table, key })),
  );
}
