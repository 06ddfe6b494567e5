// A worker that tells its parent of each commit to the rows, and may kill itself inside one.
import type { Commit } from '../../../src/store/store.js';
import { createWrappedApp, type Interceptor } from '../../support/wrapped-app.js';
import { config } from '../customer-orders.js';

export interface Script {
  readonly store: string;
  readonly diesAfterRows?: number;
}

export interface CommitReport {
  readonly rows: number;
  readonly items: number;
  readonly peakBytes: number;
}

const { store, diesAfterRows = Infinity }: Script = JSON.parse(process.argv[2]!);
process.on('disconnect', () => process.exit(1));

const sizeOf = (writes: Commit['writes'] = []) =>
  writes.reduce((sum, { inserts = [], updates = [], deletes = [] }) => {
    return sum + inserts.length + updates.length + deletes.length;
  }, 0);

let rowsChanged = 0;
const watchCommits: Interceptor = async (method, real, args) => {
  const { writes } = args[0] as Commit;
  const rows = sizeOf(writes?.filter(({ table }) => table.name.endsWith('.rows')));
  // A commit of thousands of rows takes far longer, so this one is left open.
  if (rows > 0 && rowsChanged >= diesAfterRows) setTimeout(() => process.kill(process.pid, 'SIGKILL'), 30);
  const result = await real(...args);
  rowsChanged += rows;
  const report: CommitReport = { rows, items: sizeOf(writes), peakBytes: process.resourceUsage().maxRSS * 1024 };
  if (rows > 0) process.send!(report);
  return result;
};
const onlyCommits: Interceptor = (method, real, args) =>
  method === 'commit' ? watchCommits(method, real, args) : real(...args);

await createWrappedApp(config, { store, repair: false, tuning: { cacheBytes: 8_000_000 } }, { store: onlyCommits });
