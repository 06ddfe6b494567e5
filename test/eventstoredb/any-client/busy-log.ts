import { expect, test } from 'vitest';
import { BEGINNING, NO_STREAM, type LogEvent } from '../../../src/log/event-log.js';
import { START } from '../../../src/log/position.js';
import { append, collect, follower, followFor, idsOf, newEvents } from '../../log/events.js';
import type { Fixture } from './fixture.js';

type Batches = AsyncGenerator<readonly LogEvent[]>;

const STREAMS_PER_CONNECTION = 100;
const PATIENCE = { timeout: 60_000 };

const times = <Result>(count: number, act: (n: number) => Promise<Result>) =>
  Promise.all(Array.from({ length: count }, (_, n) => act(n)));

export function busyLog(fixture: Fixture): void {
  test('a burst of every kind of call leaves streams of the connection free, and a subscription running', async () => {
    const { server, log } = fixture;
    const first = await append(log, 'first-1', newEvents(1));
    const following = follower(log, first);
    await server.control('setLatency', 20);
    const [appended, ...read] = await Promise.all([
      times(500, (n) => append(log, `note-${n}`, newEvents(1), NO_STREAM)),
      times(200, async () => (await log.lastEvent('first-1'))?.id === first.id),
      times(200, async () => (await collect(log.readStream('first-1'))).length === 1),
      times(200, async () => (await collect(log.read(START, first.position))).length === 1),
      times(200, () => log.contains(first)),
    ]);

    expect(read.flat()).toEqual(Array(800).fill(true));
    await expect.poll(() => idsOf(following.events).sort(), PATIENCE).toEqual(idsOf(appended).sort());
    const { append: appends, mostOpenCalls } = await server.control('counts');
    expect(appends).toBe(501);
    expect(mostOpenCalls).toBeLessThan(STREAMS_PER_CONNECTION - 10);
  });

  test('more paused ranges than the connection has streams hold up nothing, and each ends whole', async () => {
    const { server, log } = fixture;
    await server.control('seed', 'note-1', { count: 50 });
    const { position } = await log.head();
    const paused = await times(120, async () => {
      const rest = log.read(START, position) as Batches;
      return { first: (await rest.next()).value as LogEvent[], rest };
    });

    await append(log, 'note-2', newEvents(1));
    expect(await collect(log.readStream('note-2'))).toHaveLength(1);
    for (const { first, rest } of paused) expect([...first, ...(await collect(rest))]).toHaveLength(50);
  });

  test('readers that read and append for each batch all finish', async () => {
    const { server, log } = fixture;
    await server.control('seed', 'note-1', { count: 3 });
    const { position } = await log.head();
    const counts = await times(150, async (n) => {
      let count = 0;
      for await (const outer of n % 2 === 0 ? log.readStream('note-1') : log.read(START, position)) {
        for await (const inner of log.read(START, position)) {
          await append(log, `copy-${n}`, newEvents(1));
          count += outer.length * inner.length * (await collect(log.readStream('note-1'))).length;
        }
      }
      return count;
    });
    expect(counts).toEqual(Array(150).fill(27));
  });

  test('streams that are too large to buffer hold up no other read while they are paused', async () => {
    const { server, log } = fixture;
    await server.control('seed', 'large-1', { count: 600, data: JSON.stringify('x'.repeat(100_000)) });
    await server.control('seed', 'note-1');
    await times(6, () => (log.readStream('large-1') as Batches).next());
    await server.control('setLatency', 500);

    for (let n = 0; n < 4; n++) expect(await collect(log.readStream('note-1'))).toHaveLength(1);
    await log.close();
    await expect.poll(async () => (await server.control('counts')).openReads, PATIENCE).toBe(0);
  });

  test.each(['unavailable', 'login-not-ready', 'busy', 'leaderless'] as const)(
    'every call is tried again when the server turns it away (%s)',
    async (fault) => {
      const { server, log } = fixture;
      await server.control('inject', 'append', fault, 2);
      const { id, position } = await append(log, 'note-1', newEvents(1));
      const calls = [
        ['read', async () => [await log.head()]],
        ['read', async () => ((await log.contains({ id, position })) ? [{ id }] : [])],
        ['read', async () => [await log.lastEvent('note-1')]],
        ['read', () => collect(log.readStream('note-1'))],
        ['subscribe', () => collect(log.read(START, position))],
        ['subscribe', () => followFor(log, BEGINNING, 1)],
      ] as const;
      for (const [kind, call] of calls) {
        await server.control('inject', kind, fault, 2);
        expect(await call()).toMatchObject([{ id }]);
      }
    },
  );

  test('a burst succeeds although some of it finds the server not ready', async () => {
    const { server, log } = fixture;
    await server.control('inject', 'append', 'unavailable', 40);
    await server.control('inject', 'read', 'unavailable', 40);
    const revisions = await times(300, async (n) => {
      if (n % 2 === 0) await log.lastEvent(`note-${n}`);
      return (await append(log, `note-${n}`, newEvents(1), NO_STREAM)).revision;
    });
    expect(revisions).toEqual(Array(300).fill(0));
  });

  test('a server that is never ready is unavailable, and leaves no append in doubt', async () => {
    const { server, log } = fixture;
    const bookmark = await append(log, 'note-1', newEvents(1));
    for (const fault of ['login-not-ready', 'busy', 'leaderless'] as const) {
      await server.control('inject', 'append', fault);
    }
    for (const kind of ['append', 'read', 'subscribe'] as const) {
      await server.control('inject', kind, 'unavailable', Infinity);
    }
    const calls = [
      append(log, 'note-1', newEvents(1)),
      log.lastEvent('note-1'),
      log.contains(bookmark),
      followFor(log, BEGINNING, 1),
    ];
    const reason = { code: 'unavailable', message: expect.stringContaining('Server Is Not Ready') };
    expect(await Promise.allSettled(calls)).toMatchObject(Array(4).fill({ reason }));
  });
}
