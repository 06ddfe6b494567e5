import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import type { StreamAppend } from '../../src/log/event-log.js';
import { collect, openApp, setUps } from '../support/apps.js';
import { expectError } from '../support/outcomes.js';
import { meterReads, around } from '../support/store-spies.js';
import { account, balances, bare, ledger, many, paid } from './ledger.js';

const idle = { workers: false } as const;
const day = (number: number) => new Date(Date.UTC(2020, 0, number));

describe.for(setUps)('$name', ({ available, fresh }) => {
  test.runIf(available)(
    "read gives an aggregate's events by today's names, and refuses a type that it does not know",
    async () => {
      const app = await openApp(ledger, { ...(await fresh()), ...idle });
      const stream = 'account-7';
      await app.import([{ ...paid(stream, 2), type: 'Deposited' }, bare(stream, 'Audited'), bare(stream, 'Checked')]);
      expect(await collect(app.read(account, 7))).toMatchObject([
        { type: 'Paid', data: { amount: 2, to: [] }, stream, streamId: '7', revision: 0 },
        { type: 'Checked', revision: 2 },
      ]);
      expect(await collect(app.read(account, 7, { from: 1 }))).toMatchObject([{ type: 'Checked' }]);
      expect(await collect(app.read(account, 8))).toEqual([]);

      await app.import([bare(stream, 'Mystery')]);
      await expectError(collect(app.read(account, 7)), 'invalid-event', 'unknown to aggregate "account"');
      expect((await collect(app.read(stream))).map(({ type }) => type)).toEqual([
        'Paid',
        'Audited',
        'Checked',
        'Mystery',
      ]);
    },
  );

  test.runIf(available)(
    'readAll starts after a position, keeps to types, and ends at the head as of the call',
    async () => {
      const options = await fresh();
      const app = await openApp(ledger, { ...options, ...idle });
      expect(await collect(app.readAll())).toEqual([]);
      await app.import([paid('account-a'), bare('other-x', 'Seen'), { ...paid('card-b', 2), type: 'Deposited' }]);
      await app.dispatch('Pay', { id: 'a', amount: 3 }, { idempotencyKey: 'writes an internal event' });
      const all = await collect(app.readAll());
      expect(all.map(({ type }) => type)).toEqual(['Paid', 'Seen', 'Paid', 'Paid']);
      expect(await collect(app.readAll({ after: all[0]!.position, types: ['Paid'] }))).toEqual(all.slice(2));
      expect(await collect(app.readAll({ after: all[3]!.position }))).toEqual([]);
      expect(await collect(app.readAll({ types: [] }))).toEqual([]);

      const begun = app.readAll();
      await collect(app.readAll());
      await app.dispatch('Pay', { id: 'a', amount: 4 });
      expect(await collect(begun)).toEqual(all);
      const ofOtherKindOfLog = options.log ? 'a1' : 'a1a1';
      for (const after of [ofOtherKindOfLog, all[3]!.position.replace(/^[a-t]\d+/, 'o100000000000000')]) {
        await expectError(collect(app.readAll({ after })), 'invalid-input', 'is not in this log');
      }
    },
  );

  test.runIf(available)('load stops before the first event that is later than a time or a position', async () => {
    const app = await openApp(ledger, { ...(await fresh()), ...idle });
    const times = [2, 4, 8, 3];
    await app.import(times.flatMap((at) => [{ ...paid('account-a', at), recordedAt: day(at) }, paid('account-b')]));
    const asOf = (asOf: Date | string) => app.load(account, 'a', { asOf });
    expect(await asOf(day(1))).toEqual({ state: null, revision: -1 });
    expect(await asOf(day(3))).toEqual({ state: { total: 2 }, revision: 0 });
    expect(await asOf(day(4))).toEqual({ state: { total: 6 }, revision: 1 });
    expect(await asOf(day(8))).toEqual({ state: { total: 17 }, revision: 3 });
    const totals = [];
    for await (const { position } of app.readAll()) totals.push((await asOf(position)).state?.total);
    expect(totals).toEqual([2, 2, 6, 6, 14, 14, 17, 17]);
  });
});

test('a past state neither comes from the cache or a snapshot, nor gets into them', async () => {
  const app = await openApp(ledger, idle);
  await app.import(many(1_200, () => paid('account-a')));
  const { position } = (await collect(app.read(account, 'a'))).at(-2)!;
  const [reads, written] = [meterReads('snapshots'), new Set<string>()];
  around('commit', (proceed, { writes = [] }) => (writes.forEach(({ table }) => written.add(table.name)), proceed()));
  around('load', (proceed, table) => (written.add(table.name), proceed()));
  const past = async () => expect((await app.load(account, 'a', { asOf: position })).state).toEqual({ total: 1_199 });

  expect((await reads(past)).calls).toBe(0);
  expect([...written].join()).not.toContain('snapshots');
  expect((await reads(() => app.dispatch('Pay', { id: 'a', amount: 1 }))).calls).toBe(1);
  await expect.poll(() => [...written].join()).toContain('snapshots');
  await past();
  expect((await app.load(account, 'a')).state).toEqual({ total: 1_201 });
});

test('an internal event in a stream is never given, and its time ends no past state', async () => {
  let append: (appends: StreamAppend[]) => unknown;
  const app = await openApp(ledger, idle, (method, real, args) => {
    if (method === 'append') append = real;
    return real(...args);
  });
  const stream = 'account-a';
  await app.import([{ ...paid(stream), recordedAt: day(1) }]);
  const marker = { id: randomUUID(), type: 'indextable.Marker', version: 1, data: '{}' };
  await append!([{ stream, expected: 0, events: [marker] }]);
  await app.import([{ ...paid(stream), recordedAt: day(2) }]);

  const steps = await collect(app.query(balances).history('a'));
  const reads = [app.read(account, 'a'), app.read(stream), app.readAll()];
  for (const events of [steps.map(({ event }) => event), ...(await Promise.all(reads.map(collect)))]) {
    expect(events.map(({ revision }) => revision)).toEqual([0, 2]);
  }
  expect(await app.load(account, 'a', { asOf: day(2) })).toEqual({ state: { total: 2 }, revision: 2 });
});

test('a long read ends when its signal aborts or the app closes', async () => {
  const app = await openApp(ledger, idle);
  await app.import(many(3, () => paid('account-a')));
  const controller = new AbortController();
  const start = (signal?: AbortSignal) =>
    Promise.all(
      [app.readAll({ signal }), app.query(balances).history('a', { signal })].map(async (read) => {
        const reading = read[Symbol.asyncIterator]();
        await reading.next();
        return reading;
      }),
    );
  const [toAbort, toClose] = [await start(controller.signal), await start()];
  controller.abort();
  for (const reading of toAbort) await expectError(reading.next(), 'aborted');
  await app.close();
  for (const reading of toClose) await expectError(reading.next(), 'closed');
});

test('bad options are refused by name', async () => {
  const app = await openApp(ledger, idle);
  const mistakes: [() => Promise<unknown>, string][] = [
    [() => app.load(account, 'a', { asOf: '2024-05-31' }), '"asOf" must be a valid Date or a position'],
    [() => app.load(account, 'a', { asOf: new Date(NaN) }), '"asOf" must be'],
    [() => app.load(account, 'a', { asOf: 'a1' }), 'is not in this log'],
    [() => app.load(account, 'a', { asof: new Date() } as never), 'unknown option "asof"'],
    [() => collect(app.readAll({ after: '7' })), '"after" must be a position'],
    [() => collect(app.readAll({ types: 'Paid' as never })), '"types" must be a list'],
    [() => collect(app.read('account-a', { from: -1 })), '"from" must be'],
    [() => collect(app.read(account, undefined as never)), 'An id must be'],
    [() => collect(app.query(balances).history({} as never)), 'An id must be'],
    [() => collect(app.query(balances).history('a', { limit: 1 } as never)), 'unknown option "limit"'],
    [() => app.query(balances).historyPage('a', { limit: 0 }), '"limit" must be'],
  ];
  for (const [call, message] of mistakes) await expectError(Promise.resolve().then(call), 'invalid-input', message);
});
