import { fork } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { openApp } from '../support/apps.js';
import { expectError, times } from '../support/outcomes.js';
import { mongodb } from '../support/stores.js';
import { config, orders } from './customer-orders.js';
import type { CommitReport, Script } from './programs/join-worker.js';

const ORDERS = Number(process.env.ORDERS ?? 500_000);
const ORDERS_PER_IMPORT = 10_000;
/** Far too little for the changes to all the orders. */
const HEAP_MB = 160;
const MOST_ITEMS_PER_COMMIT = 50_000;

const named = (name: string) => ({ stream: 'customer-big', type: 'Named', data: { name } });
const placed = (id: number) => ({ stream: `order-${id}`, type: 'Placed', data: { customerId: 'big', cents: 3 } });
const totalOf = (key: string, count: number) => ({ key, count, sum: { cents: 3 * count } });

function startWorker(script: Script, commits: CommitReport[]) {
  const child = fork(new URL('programs/join-worker.ts', import.meta.url), [JSON.stringify(script)], {
    execArgv: ['--import', 'tsx', `--max-old-space-size=${HEAP_MB}`],
  });
  child.on('message', (report: CommitReport) => commits.push(report));
  const ending = once(child, 'exit').then(([code, signal]) => signal ?? code);
  onTestFinished(async () => void (child.kill('SIGKILL'), await ending));
  return ending;
}

test.runIf(mongodb.available)(
  `renaming a customer with ${ORDERS} orders takes bounded memory, survives kill -9, and lets no wait pass early`,
  async () => {
    const store = mongodb.fresh();
    const app = await openApp(config, { store, workers: false });
    await app.import([named('Old')]);
    for (let from = 0; from < ORDERS; from += ORDERS_PER_IMPORT) {
      await app.import(times(Math.min(ORDERS_PER_IMPORT, ORDERS - from), (at) => placed(from + at)));
    }
    await app.rebuild('orders');
    const table = app.query(orders);
    const totals = async () => (await table.totals.byName.list()).items;
    expect(await totals()).toEqual([totalOf('Old', ORDERS)]);

    await app.import([named('New')]);
    const startedAt = performance.now();
    const waitFor = (await app.status()).head!;
    const waitsOn = (queries: typeof table, timeout: number) => [
      // This order is the first to change.
      queries.get('0', { waitFor, timeout }),
      queries.index.byName.ids('New', { waitFor: 'latest', timeout }),
      queries.totals.byName.get('New', { waitFor, timeout }),
    ];
    const seenOnPassing = Promise.all(waitsOn(table, 1_800_000).map((wait) => wait.then(totals, String)));

    const commits: CommitReport[] = [];
    expect(await startWorker({ store, diesAfterRows: ORDERS / 2 }, commits)).toBe('SIGKILL');
    const changed = await table.index.byName.count('New');
    expect(changed).toBeGreaterThanOrEqual(ORDERS / 2);
    expect(changed).toBeLessThan(ORDERS * 0.9);
    expect(await totals()).toEqual([totalOf('New', changed), totalOf('Old', ORDERS - changed)]);
    expect((await table.get('0'))?.row.customer).toEqual({ name: 'New' });
    const newcomer = await openApp(config, { store, workers: false });
    await Promise.all(waitsOn(newcomer.query(orders), 1_000).map((wait) => expectError(wait, 'timeout')));

    const crash = startWorker({ store }, commits).then((ending) => `The worker ended with ${ending}`);
    expect(await Promise.race([seenOnPassing, crash])).toEqual(times(3, () => [totalOf('New', ORDERS)]));
    const seconds = Math.round((performance.now() - startedAt) / 1000);
    expect(await table.index.byName.count('New')).toBe(ORDERS);
    expect(await table.index.byName.count([])).toBe(ORDERS);
    let renamed = 0;
    for await (const { row } of table.scan()) if (row.customer?.name === 'New') renamed++;
    expect(renamed).toBe(ORDERS);

    const most = (measure: keyof CommitReport) => Math.max(...commits.map((commit) => commit[measure]));
    expect(most('items')).toBeLessThan(MOST_ITEMS_PER_COMMIT);
    const peak = `at most ${most('items')} items each and ${Math.round(most('peakBytes') / 2 ** 20)} MiB resident`;
    console.log(`${seconds} s, killed after ${changed} orders: ${commits.length} commits, with ${peak}`);
  },
);
