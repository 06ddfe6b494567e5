import { describe, expect, onTestFinished, test } from 'vitest';
import { freshLogServer } from '../support/logs.js';
import { embedded } from '../support/stores.js';
import { startProxy } from '../support/tcp-proxy.js';
import { counters, countOn, inOrder, startApp } from './counter-app.js';
import { IMPATIENT, PATIENCE } from './test-log.js';

test('every event takes effect once over 200 stops and starts', async () => {
  const server = await freshLogServer();
  const store = embedded.fresh();
  for (let count = 1; count <= 200; count++) {
    countOn(server, 'a');
    const { app, rowOf } = await startApp(server.url, { store });
    expect(await rowOf('a')).toEqual(inOrder(count));
    await app.close();
  }
});

describe('a worker stops and says so', () => {
  const halted = [{ state: 'halted', failure: { code: 'log-mismatch' } }];

  test.each([0, 20])('when the log is restored from an older backup, and grows by %i', async (growth) => {
    const server = await freshLogServer();
    const { app, rowOf } = await startApp(server.url);
    countOn(server, 'a');
    const restore = server.database.backUp();
    countOn(server, 'a', 5);
    await rowOf('a');
    server.stop();
    restore();
    if (growth > 0) countOn(server, 'a', growth);
    await server.resume();

    await expect.poll(async () => (await app.status()).projections, PATIENCE).toMatchObject(halted);
  });

  test.each(['an ordinary', 'a scavenged'])('when its checkpoint lies inside an event of %s chunk', async (chunk) => {
    const [server, store] = [await freshLogServer(), embedded.fresh()];
    const restore = server.database.backUp();
    countOn(server, 'a', 4);
    const first = await startApp(server.url, { store });
    await first.rowOf('a');
    await first.app.close();
    restore();
    countOn(server, 'longer-name', 10);
    if (chunk === 'a scavenged') server.database.scavenge();

    const { app, rowOf } = await startApp(server.url, { store });
    await expect.poll(async () => (await app.status()).projections, PATIENCE).toMatchObject(halted);
    await app.rebuild(counters);
    expect([await rowOf('a'), await rowOf('longer-name')]).toEqual([undefined, inOrder(10)]);
  });

  test('when it is pointed at another log with events in the same places', async () => {
    const [one, other, store] = [await freshLogServer(), await freshLogServer(), embedded.fresh()];
    expect(countOn(one, 'a', 3)).toBe(countOn(other, 'a', 3));
    const first = await startApp(one.url, { store });
    await first.rowOf('a');
    await first.app.close();

    const { app } = await startApp(other.url, { store });
    await expect.poll(async () => (await app.status()).projections, PATIENCE).toMatchObject(halted);
  });
});

describe('a worker resumes unaided', () => {
  test.each(['endSubscriptions', 'silenceSubscriptions'] as const)('after %s', async (fault) => {
    const server = await freshLogServer();
    const { rowOf } = await startApp(server.url + IMPATIENT);
    for (const count of [1, 2]) {
      countOn(server, 'a');
      expect(await rowOf('a')).toEqual(inOrder(count));
    }
    server.faults[fault]();
    countOn(server, 'a');
    expect(await rowOf('a')).toEqual(inOrder(3));
  });

  test('after a proxy stops forwarding but keeps its sockets open, which it reports', async () => {
    const server = await freshLogServer();
    const proxy = await startProxy({ port: server.port });
    onTestFinished(() => proxy.close());
    const troubles: string[] = [];
    const { app, rowOf } = await startApp(`esdb://127.0.0.1:${proxy.port}?tls=false${IMPATIENT}`, {
      onActivity: (activity) => void (activity.type === 'trouble' && troubles.push(activity.message)),
    });
    countOn(server, 'a');
    await rowOf('a');
    proxy.stall();
    countOn(server, 'a', 2);

    await expect.poll(() => troubles.join(), PATIENCE).toContain('did not answer');
    expect((await app.status()).ok).toBe(false);
    proxy.heal();
    expect(await rowOf('a')).toEqual(inOrder(3));
    await expect.poll(async () => (await app.status()).problems, PATIENCE).toEqual([]);
  });
});

test('a live event does not carry the checkpoint over a stalled catch-up', async () => {
  const server = await freshLogServer();
  const store = embedded.fresh();
  countOn(server, 'a');
  const first = await startApp(server.url, { store });
  await first.rowOf('a');
  await first.app.close();
  const [from, to] = [countOn(server, 'a', 9), countOn(server, 'a', 90)];
  server.faults.hold(from, to);

  const { app, table, rowOf } = await startApp(server.url, { store });
  await expect.poll(async () => (await table.get('a'))?.row, PATIENCE).toEqual(inOrder(10));
  await expect.poll(() => server.counts.openReads, PATIENCE).toBeGreaterThanOrEqual(2);
  const { position } = await app.dispatch('Count', { id: 'b' });
  await expect(table.get('b', { waitFor: position, timeout: 500 })).rejects.toMatchObject({ code: 'timeout' });

  server.faults.clear();
  expect([await rowOf('a'), await rowOf('b')]).toEqual([inOrder(100), inOrder(1)]);
});

describe('when the reply to a command is lost', () => {
  test('it takes effect once, and the caller learns that', async () => {
    const server = await freshLogServer();
    const { app, rowOf } = await startApp(server.url);
    server.faults.inject('append', 'lose-reply', 2);
    expect(await app.dispatch('Count', { id: 'a' })).toMatchObject({ revision: 0 });
    expect(await rowOf('a')).toEqual(inOrder(1));
  });

  test('and so is every later one, the caller learns that the outcome is unknown', async () => {
    const server = await freshLogServer();
    const { app, rowOf } = await startApp(server.url);
    server.faults.inject('append', 'lose-reply', Infinity);
    await expect(app.dispatch('Count', { id: 'a' })).rejects.toMatchObject({ code: 'outcome-unknown' });
    expect(await rowOf('a')).toEqual(inOrder(1));
  });
});
