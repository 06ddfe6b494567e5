import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { MongoClient } from 'mongodb';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import type { Deadlines } from '../../src/store/mongodb/connection.js';
import { openStore } from '../../src/store/mongodb/open-store.js';
import type { Commit } from '../../src/store/store.js';
import { mongodb } from '../support/stores.js';
import { proxyMongodb } from '../support/tcp-proxy.js';
import { expectEvictionToUnblock } from './eviction.js';
import { bump, checkpoints, everything, getOne, guardedWrite, numbered, rows, tables } from './fixtures.js';

const PATIENT: Deadlines = { commandMs: 1_500, retryMs: 25_000 };
const HASTY: Deadlines = { commandMs: 1_500, retryMs: 1_500 };

/** A store on a user's `Db` behind a proxy, and another that reaches the same data directly. */
async function behindProxy(deadlines: Deadlines, whenFinished = onTestFinished) {
  const url = mongodb.fresh();
  const direct = await mongodb.open(url);
  await direct.createTables(tables);
  const proxy = await proxyMongodb(url);
  // The driver stops looking for the server before the store does, so its own abort cannot stand in for the store's.
  const client = new MongoClient(proxy.url, { serverSelectionTimeoutMS: 1_000 });
  const store = await openStore(client.db(), { processId: randomUUID() }, deadlines);
  whenFinished(async () => {
    proxy.heal();
    await store.close();
    await client.close();
    await proxy.close();
  });
  return { store, direct, proxy };
}

const commits: { kind: string; batch: Commit; lastCommand: string }[] = [
  { kind: 'lone write', batch: { guards: [bump('absent')] }, lastCommand: 'counter' },
  { kind: 'transaction', batch: guardedWrite('absent'), lastCommand: 'commitTransaction' },
];

describe.skipIf(!mongodb.available)('a MongoDB store under faults', () => {
  describe.concurrent.each(commits)('when the reply to a $kind is lost', ({ batch, lastCommand }) => {
    it('learns that it committed', async ({ onTestFinished }) => {
      const { store, direct, proxy } = await behindProxy(PATIENT, onTestFinished);
      proxy.onRequest(lastCommand, proxy.dropReplies);
      const commit = store.commit(batch);
      await vi.waitUntil(() => getOne(direct, checkpoints, 'counter'), 20_000);
      proxy.heal();
      expect(await commit).toBe('committed');
    });

    it('says so if it cannot find out', async ({ onTestFinished }) => {
      const { store, direct, proxy } = await behindProxy(HASTY, onTestFinished);
      proxy.onRequest(lastCommand, proxy.dropReplies);
      await expect(store.commit(batch)).rejects.toMatchObject({ code: 'outcome-unknown' });
      expect(await vi.waitUntil(() => getOne(direct, checkpoints, 'counter'), 20_000)).toEqual({ version: 1 });
    });
  });

  it.concurrent(
    'learns that an insert after another item committed, when its reply is lost',
    async ({ onTestFinished }) => {
      const { store, direct, proxy } = await behindProxy(PATIENT, onTestFinished);
      await store.commit({ guards: [{ ...bump('absent', 'first'), value: { token: 't' } }] });
      proxy.onRequest('counter', proxy.dropReplies);
      const commit = store.commit({ guards: [{ ...bump('absent'), after: { key: 'first', token: 't' } }] });
      await vi.waitUntil(() => getOne(direct, checkpoints, 'counter'), 20_000);
      proxy.heal();
      expect(await commit).toBe('committed');
    },
  );

  it.concurrent('fails on a stalled socket, and recovers', async ({ onTestFinished }) => {
    const { store, proxy } = await behindProxy(HASTY, onTestFinished);
    proxy.stall();
    await expect(store.get(rows, ['a'])).rejects.toMatchObject({ code: 'unavailable' });
    proxy.heal();
    expect(await vi.waitFor(() => store.get(rows, ['a']), 20_000)).toEqual([undefined]);
  });

  it.concurrent.for(['cut', 'stall'] as const)(
    'leaves no transaction to block others after a %s',
    async (fault, { onTestFinished }) => {
      const { store, direct, proxy } = await behindProxy(HASTY, onTestFinished);
      // A cut comes after the guard was written. A stall delivers the guard only after the store gave up on it.
      proxy.onRequest(fault === 'cut' ? rows.name : checkpoints.name, proxy[fault]);
      const batch = { guards: [bump('absent')], writes: [{ table: rows, inserts: numbered(300) }] };
      await expect(store.commit(batch)).rejects.toMatchObject({ code: 'unavailable' });
      proxy.heal();
      await setTimeout(100);
      expect(await direct.commit(guardedWrite('absent'))).toBe('committed');
      expect(await direct.count(rows, everything)).toBe(1);
    },
  );

  it.concurrent('hears of remote commits again after a cut', async ({ onTestFinished }) => {
    const { store, direct, proxy } = await behindProxy(PATIENT, onTestFinished);
    const signalled = vi.fn();
    store.changes(checkpoints).subscribe(signalled);
    await vi.waitUntil(() => signalled.mock.calls.length > 0, 20_000);
    const reopened = new Promise<void>((resolve) => proxy.onRequest('$changeStream', resolve));
    proxy.cut();
    proxy.heal();
    await reopened;
    await new Promise<void>((resolve) => proxy.onRequest('getMore', resolve));
    signalled.mockClear();
    await direct.commit(guardedWrite('absent'));
    await vi.waitFor(() => expect(signalled).toHaveBeenCalled(), 20_000);
  });

  it('goes on once a process that was killed inside a transaction is evicted', async () => {
    const url = mongodb.fresh();
    await expectEvictionToUnblock(await mongodb.open(url), url);
  });
});
