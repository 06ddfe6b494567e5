import { mergeMap, retry, timer, type Observable } from 'rxjs';
import type { Change } from '../change-hints.js';
import { readRecord } from './catalogue.js';
import type { Database } from './environment.js';

const POLL_MS = 50;

/** LMDB cannot wake another process. The first look reports every table, as it has nothing to compare with. */
export function pollTables(database: Database, tables: readonly string[]): Observable<Change> {
  const stamps = new Map<string, number>();
  const hasChanged = (table: string): boolean => {
    const before = stamps.get(table);
    const stamp = readRecord(database, table)?.stamp ?? 0;
    stamps.set(table, stamp);
    return stamp !== before;
  };
  return timer(0, POLL_MS).pipe(
    mergeMap(() => {
      database.resetReadTxn();
      return tables.filter(hasChanged).map((table) => ({ table }));
    }),
    retry({ delay: POLL_MS }),
  );
}
