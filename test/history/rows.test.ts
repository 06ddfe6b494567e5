import { defineApp, defineProjection, limits, type HistoryStep, type Page } from 'indextable';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import type { LogEvent } from '../../src/log/event-log.js';
import { collect, latest, openApp, setUps } from '../support/apps.js';
import { expectError } from '../support/outcomes.js';
import { meterReads } from '../support/store-spies.js';
import { embedded } from '../support/stores.js';
import type { Interceptor } from '../support/wrapped-app.js';
import {
  balances,
  balancesWith,
  bare,
  events,
  ledger,
  many,
  paid,
  parking,
  payees,
  totalsOf,
  UNLUCKY,
} from './ledger.js';

const idle = { workers: false } as const;

async function pagesOf<Step>(page: (cursor: string | null) => Promise<Page<Step>>) {
  const pages = [await page(null)];
  while (pages.at(-1)!.cursor) pages.push(await page(pages.at(-1)!.cursor));
  return pages;
}

/** Counts the events that the log hands over. */
function meterLog() {
  let count = 0;
  async function* counting(batches: AsyncIterable<LogEvent[]>) {
    for await (const batch of batches) yield ((count += batch.length), batch);
  }
  const interceptor: Interceptor = (method, real, args) =>
    method.startsWith('read') ? counting(real(...args) as AsyncIterable<LogEvent[]>) : real(...args);
  const eventsRead = async (work: () => Promise<unknown>) => ((count = 0), await work(), count);
  return { interceptor, eventsRead };
}

describe.for(setUps)('$name', ({ available, fresh }) => {
  test.runIf(available)(
    "a history has each of a row's events, from all its categories, and ends at the row",
    async () => {
      const app = await openApp(ledger, await fresh());
      await app.import([
        ...[
          paid('card-1', 1),
          paid('account-1', 2, { to: ['x', 'y'] }),
          paid('account-2', 4),
          bare('card-1', 'Checked'),
        ],
        ...[bare('account-1', 'Audited'), bare('account-1', 'Closed'), paid('loan-1', 8, { to: ['x'] })],
        { ...paid('account-old-1', 16, { to: ['x'] }), type: 'Deposited' },
      ]);
      const steps = await collect(app.query(balances).history(1));
      expect(totalsOf(steps)).toEqual([
        ['card-1', null, 1],
        ['account-1', 1, 3],
        ['card-1', 3, 3],
        ['account-1', 3, null],
        ['account-old-1', null, 16],
      ]);
      expect(steps[4]!.event).toMatchObject({ type: 'Paid', streamId: '1', data: { amount: 16 } });
      expect(steps[4]!.after).toEqual((await app.query(balances).get(1, latest))!.row);
      // The stream account-old-1 is of the longer category, and so of row 1.
      for (const id of ['old-1', '', 'nobody']) expect(await collect(app.query(balances).history(id))).toEqual([]);

      const ofPayee = await collect(app.query(payees).history('x'));
      expect(totalsOf(ofPayee)).toEqual([
        ['account-1', null, 2],
        ['account-old-1', 2, 18],
      ]);
      expect(ofPayee[1]!.after).toEqual((await app.query(payees).get('x', latest))!.row);
    },
  );

  test.runIf(available)("a default id's history reads as much of a long log as of a short one", async () => {
    const [options, { interceptor, eventsRead }] = [{ ...(await fresh()), ...idle }, meterLog()];
    const documentsRead = meterReads('.log.');
    const costAfter = async (appended: ReturnType<typeof paid>[]) => {
      const writer = await openApp(ledger, options);
      await writer.import(appended);
      await writer.close();
      const app = await openApp(ledger, options, interceptor);
      let events = 0;
      const read = await documentsRead(async () => {
        events = await eventsRead(async () => expect(await collect(app.query(balances).history('a'))).toHaveLength(10));
      });
      await app.close();
      return { events, documents: read.documents };
    };
    const others = (count: number) => many(count, (at) => paid(`account-${at}`));
    for (const appended of [[...many(10, () => paid('account-a')), ...others(50)], others(500)]) {
      const { events, documents } = await costAfter(appended);
      expect(events).toBe(10);
      expect(documents).toBeLessThan(10);
    }
  });

  test.runIf(available)('a failing event ends a history, until it is discarded', async () => {
    const app = await openApp(defineApp({ projections: [balances, parking] }), await fresh());
    await app.import([1, UNLUCKY, 2].map((amount) => paid('account-a', amount)));
    const failures = [
      [balances, 'handler-failed', 'unlucky'],
      [parking, 'parked', /Row "a" of projection "parking" is parked here.*unlucky/],
    ] as const;
    for (const [projection, code, message] of failures) {
      const reading = app.query(projection).history('a')[Symbol.asyncIterator]();
      expect((await reading.next()).value.after.total).toBe(1);
      await expect(reading.next()).rejects.toMatchObject({
        code,
        message: expect.stringMatching(message),
        details: { stream: 'account-a', revision: 1 },
      });
      const { items, cursor } = await app.query(projection).historyPage('a');
      expect(items).toHaveLength(1);
      await expectError(app.query(projection).historyPage('a', { cursor }), code);
    }

    await app.query(parking).get('other', latest);
    const [stuck] = await collect(app.parked(parking).list());
    await app.parked(parking).discard('a', stuck!.position);
    expect((await collect(app.query(parking).history('a'))).map(({ after }) => after?.total)).toEqual([1, 3]);
    await expectError(collect(app.query(balances).history('a')), 'handler-failed');
  });

  test.runIf(available)('pages add up to the history, also when processes take turns', async () => {
    const options = { ...(await fresh()), ...idle };
    const apps = [await openApp(ledger, options), await openApp(ledger, options)];
    await apps[0]!.import(many(9, (at) => paid(at % 3 ? 'account-a' : 'card-a', at, { to: ['a'] })));
    for (const projection of [balances, payees]) {
      let turn = 0;
      const pages = await pagesOf((cursor) =>
        apps[turn++ % 2]!.query(projection).historyPage('a', { limit: 3, cursor }),
      );
      expect(pages.map(({ items }) => items.length)).toEqual([3, 3, 3]);
      expect(pages.flatMap(({ items }) => items)).toEqual(await collect(apps[0]!.query(projection).history('a')));
    }
  });
});

test('long streams are merged in log order, and no page reads the events of those before it', async () => {
  const { interceptor, eventsRead } = meterLog();
  const options = { store: embedded.fresh(), ...idle };
  const [note, streams] = ['n'.repeat(100), ['account-a', 'card-a', 'account-a', 'account-old-a']];
  const appended = many(4_000, (at) => paid(streams[(at >> (at % 5)) % 4]!, 1, { note, to: ['a'] }));
  const app = await openApp(ledger, options, interceptor);
  await app.import(appended);
  for (const projection of [balances, payees]) {
    const page = (cursor: string | null) => app.query(projection).historyPage('a', { limit: 1_900, cursor });
    const pages = await pagesOf(page);
    const steps = pages.flatMap(({ items }) => items);
    expect(totalsOf(steps)).toEqual(appended.map(({ stream }, at) => [stream, at || null, at + 1]));
    expect(await eventsRead(() => page(pages[1]!.cursor))).toBe(200);
  }
});

test('a history has no gap where events are appended between the reads of two streams', async () => {
  let appendMore: (() => Promise<unknown>) | undefined = undefined;
  async function* late(read: () => AsyncIterable<unknown>) {
    await appendMore?.();
    yield* read();
  }
  const app = await openApp(ledger, idle, (method, real, args) =>
    method === 'readStream' && args[0] === 'card-a'
      ? late(() => real(...args) as AsyncIterable<unknown>)
      : real(...args),
  );
  await app.import([paid('account-a', 1)]);
  appendMore = async () => {
    appendMore = undefined;
    await app.import([paid('account-a', 2), paid('card-a', 4)]);
  };
  expect(totalsOf(await collect(app.query(balances).history('a')))).toEqual([['account-a', null, 1]]);
  expect(await collect(app.query(balances).history('a'))).toHaveLength(3);
});

test('a page of large rows ends early, and the next starts over where its cursor cannot hold the row', async () => {
  const app = await openApp(ledger, idle);
  await app.import([
    paid('account-a', 1, { note: 'n'.repeat(900_000) }),
    ...many(24, () => bare('account-a', 'Checked')),
  ]);
  const pages = await pagesOf((cursor) => app.query(balances).historyPage('a', { cursor }));
  expect(pages.map(({ items }) => items.length)).toEqual([19, 6]);
  expect(pages[0]!.cursor!.length).toBeLessThan(limits.bodyBytes / 2);
  expect(pages[1]!.items[0]).toMatchObject({ event: { revision: 19 }, before: { total: 1 } });
});

test('a cursor is for one row, and other code does not fold on from the row in it', async () => {
  const options = { store: embedded.fresh(), ...idle };
  const app = await openApp(ledger, options);
  await app.import(many(2, () => paid('account-a')));
  const { cursor } = await app.query(balances).historyPage('a', { limit: 1 });
  const changed = (changes: object) =>
    Buffer.from(JSON.stringify({ ...JSON.parse(Buffer.from(cursor!, 'base64url').toString()), ...changes })).toString(
      'base64url',
    );
  const refused = [
    app.query(balances).historyPage('b', { cursor }),
    app.query(parking).historyPage('a', { cursor }),
    ...[
      'nonsense',
      changed({ row: 7 }),
      changed({ dates: [['__proto__', 'x']] }),
      changed({ dates: [['times', 9]] }),
    ].map((cursor) => app.query(balances).historyPage('a', { cursor })),
  ];
  await Promise.all(refused.map((page) => expectError(page, 'invalid-input', 'does not belong to this history')));

  const tenfold = balancesWith({ factor: 10 });
  const newer = await openApp(defineApp({ projections: [tenfold] }), options);
  expect(totalsOf((await newer.query(tenfold).historyPage('a', { cursor })).items)).toEqual([['account-a', 10, 20]]);
});

test('rows come without their joins, and one that fits no index fails as it does in a worker', async () => {
  const transfers = defineProjection({
    ...{ name: 'transfers', version: 1, events, row: z.object({ from: z.string(), to: z.array(z.string()) }) },
    on: { Paid: (_, { data, streamId }) => ({ from: streamId, to: data.to }) },
    joins: { payer: { from: balances, by: 'from', copy: ['total'] } },
    indexes: { byPayee: { key: 'to' }, byTotal: { key: 'payer.total' } },
  });
  const app = await openApp(defineApp({ projections: [transfers] }));
  await app.import([paid('account-a', 5)]);
  expect((await app.query(transfers).get('account-a', latest))!.row.payer).toEqual({ total: 5 });
  const steps: HistoryStep[] = await collect(app.query(transfers).history('account-a'));
  expect(steps.map(({ after }) => after)).toEqual([{ from: 'a', to: [] }]);

  await app.import([paid('account-a', 1, { to: many(limits.entriesPerRow + 1, String) })]);
  await expectError(collect(app.query(transfers).history('account-a')), 'handler-failed', 'entries');
});
