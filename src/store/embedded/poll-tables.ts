import { defer, mergeMap, repeat, retry, timer, type Observable } from 'rxjs';
import type { Change } from '../change-hints.js';
import type { Database } from './environment.js';
import { stampOf } from './table-list.js';

/** Polls come quickly after a change, and ever more slowly while nothing happens. */
const PAUSE = { shortestMs: 20, longestMs: 200, growth: 1.1 };

/** LMDB cannot wake another process. The first poll reports every table, as it has nothing to compare with. */
export function pollTables(database: Database, tables: readonly string[]): Observable<Change> {
  const stamps = new Map<string, string>();
  let pauseMs = 0;
  const hasChanged = (table: string): boolean => {
    const before = stamps.get(table);
    const stamp = stampOf(database, table) ?? '';
    stamps.set(table, stamp);
    return stamp !== before;
  };
  const look = (): Change[] => {
    database.resetReadTxn();
    const changed = tables.filter(hasChanged);
    pauseMs = changed.length > 0 ? PAUSE.shortestMs : Math.min(pauseMs * PAUSE.growth, PAUSE.longestMs);
    return changed.map((table) => ({ table }));
  };
  return defer(() => timer(pauseMs)).pipe(mergeMap(look), repeat(), retry({ delay: PAUSE.longestMs }));
}
