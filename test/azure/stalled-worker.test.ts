import { defineApp, defineProjection } from 'indextable';
import pMap from 'p-map';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { collect, latest, openApp } from '../support/apps.js';
import { added, events } from '../support/domain.js';
import { freshStore, stallAfter } from './proxied.js';

const counters = defineProjection({
  ...{ name: 'counters', version: 1, events, category: 'counter' },
  row: z.object({ total: z.number(), kind: z.string() }),
  on: { Added: (row, { data }) => ({ total: (row?.total ?? 0) + data.amount, kind: 'counter' }) },
  indexes: { byTotal: { key: 'total' }, byKind: { key: 'kind', sort: 'total', copy: 'all' } },
  totals: { perKind: { key: 'kind', sum: ['total'] } },
});
const config = defineApp({ projections: [counters] });
const IDS = ['a', 'b'];
const round = (amount: number) => IDS.map((id) => added(id, amount));
const isCommitPoint = ({ body }: { body: string }) => body.includes('"State":"committed"');

/** Gives how many transactions the commit had. */
async function stallAndWake(count: number): Promise<number> {
  const place = freshStore();
  const route = await place.route();
  const first = await openApp(config, { store: route.store });
  await first.import(round(1));
  await first.query(counters).get('a', latest);

  const writer = await openApp(config, { store: place.direct, workers: false });
  const { stalled, wake } = stallAfter(route, count, isCommitPoint);
  const hold = route.onRequest;
  let transactions = 0;
  route.onRequest = (request) => {
    if (/"Step":|"State":|DELETE.*plan/.test(request.body)) transactions++;
    return hold(request);
  };
  await writer.import(round(10));
  await stalled;

  const second = await openApp(config, { store: place.direct });
  for (const amount of [100, 1_000]) {
    await writer.import(round(amount));
    await second.query(counters).get('a', latest);
  }
  wake();
  await vi.waitFor(async () => expect((await first.status()).workers).toHaveLength(2), { timeout: 60_000 });
  await first.close();

  const table = second.query(counters);
  const rows = IDS.map((id) => ({ id, row: { total: 1_111, kind: 'counter' } }));
  expect(await collect(table.scan(latest)), `after ${count} requests`).toEqual(rows);
  expect((await table.index.byKind.list('counter', { order: 'desc' })).items).toEqual(rows.toReversed());
  expect((await table.index.byTotal.ids([])).items).toEqual(IDS);
  expect(await table.totals.perKind.get('counter')).toMatchObject({ count: 2, sum: { total: 2_222 } });
  expect(await second.verify(counters, { replay: true })).toMatchObject({ ok: true });
  await Promise.all([second.close(), writer.close()]);
  return transactions;
}

test('a worker stalls after each request of a commit in turn, and the tables end equal to a replay', async () => {
  const counts = Array.from({ length: 14 }, (_, count) => count);
  const transactions = await pMap(counts, stallAndWake, { concurrency: 5 });
  // The last stall came after the whole commit, so none of its requests was left out.
  expect(transactions.at(-1)).toBeGreaterThan(5);
  expect(transactions.at(-1)).toBeLessThan(counts.at(-1)!);
});
