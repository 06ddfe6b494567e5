import { jsonEvent } from '@eventstore/db-client';
import { describe, expect, test } from 'vitest';
import { NO_STREAM } from '../../src/log/event-log.js';
import { append, collect, idsOf, newEvents } from '../log/events.js';
import { freshLogServer } from '../support/logs.js';
import { bareClient, IMPATIENT, open, PATIENCE, seed, serverAndLog } from './test-log.js';

describe('an append whose reply is lost', () => {
  test.each([1, 'any'] as const)('is written once when it expects revision %s', async (expected) => {
    const [server, log] = await serverAndLog();
    await append(log, 'note-1', newEvents(2));
    const events = newEvents(3);
    server.faults.inject('append', 'lose-reply', 2);
    const { position, revision } = await append(log, 'note-1', events, expected);
    const stored = await collect(log.readStream('note-1', { from: 2 }));

    expect(idsOf(stored)).toEqual(idsOf(events));
    expect({ position, revision }).toEqual({ position: stored[2]?.position, revision: 4 });
  });

  test('is written once when it reopens a soft-deleted stream', async () => {
    const [server, log] = await serverAndLog();
    seed(server, 'note-1', 'Noted', 2);
    server.database.softDelete('note-1', 'any');
    server.faults.inject('append', 'lose-reply');
    const { id, revision } = await append(log, 'note-1', newEvents(1));

    expect(revision).toBe(2);
    expect(idsOf(await collect(log.readStream('note-1')))).toEqual([id]);
  });

  test('is a conflict if it was never written and another writer came first', async () => {
    const [server, log] = await serverAndLog();
    seed(server, 'note-1', 'Noted', 1);
    server.faults.inject('append', 'timeout');
    expect(await log.append([{ stream: 'note-1', expected: NO_STREAM, events: newEvents(1) }])).toBe('conflict');
    expect(server.counts.append).toBe(2);
  });

  test.each(['hang', 'withhold-reply'] as const)('is settled after the deadline (%s)', async (fault) => {
    const [server, log] = await serverAndLog(IMPATIENT);
    server.faults.inject('append', fault);
    const { id } = await append(log, 'note-1', newEvents(1));
    expect(idsOf(await collect(log.readStream('note-1')))).toEqual([id]);
  });
});

describe('an append that cannot succeed', () => {
  test('is unavailable if it never reached the server, and of unknown outcome if it did', async () => {
    const [[down, neverReached], [dying, reached]] = [await serverAndLog(), await serverAndLog()];
    down.stop();
    dying.faults.inject('append', 'withhold-reply');
    dying.database.once('written', () => dying.stop());
    const failures = [neverReached, reached].map((log) => append(log, 'note-1', newEvents(1)).catch((error) => error));

    expect(await Promise.all(failures)).toMatchObject([
      { code: 'unavailable' },
      { code: 'outcome-unknown', details: { stream: 'note-1' } },
    ]);
  });

  test('is of unknown outcome if it was acknowledged, and then its position cannot be read', async () => {
    const [server, log] = await serverAndLog(IMPATIENT);
    server.faults.inject('append', 'omit-position', Infinity);
    server.faults.inject('read', 'unavailable', Infinity);
    await expect(append(log, 'note-1', newEvents(1))).rejects.toMatchObject({ code: 'outcome-unknown' });
    expect(server.database.revisionOf('note-1')).toBe(0);
  });

  test('is too large for the server, and is not tried again', async () => {
    const [server, log] = await serverAndLog('', { maxAppendBytes: 1000 });
    await expect(append(log, 'note-1', newEvents(2, 'x'.repeat(600)))).rejects.toMatchObject({ code: 'too-large' });
    expect(server.counts.append).toBe(1);
  });
});

test('an append outlasts a restart of the server', async () => {
  const [server, log] = await serverAndLog();
  await append(log, 'note-1', newEvents(1));
  server.stop();
  const appended = append(log, 'note-1', newEvents(1), 0);
  await server.resume();
  expect((await appended).revision).toBe(1);
});

test('parts at any revision cost one call each once their stream is known', async () => {
  const [server, log] = await serverAndLog();
  seed(server, 'note-0', 'Noted', 5);
  await log.append(newEvents(100).map((event, n) => ({ stream: `note-${n % 4}`, expected: 'any', events: [event] })));
  expect(server.counts).toMatchObject({ append: 101, read: 0 });
});

describe("a user's own client", () => {
  test('appends although its server never lists its features, and never through the shared batch call', async () => {
    const server = await freshLogServer();
    server.faults.inject('features', 'hang', Infinity);
    await append(await open(bareClient(server.url)), 'note-1', newEvents(1));
    expect(server.counts).toMatchObject({ append: 1, features: 0, batchAppend: 0 });
  });

  test('keeps its append when another client of the process is disposed', async () => {
    const server = await freshLogServer();
    const [log, other] = [await open(bareClient(server.url)), bareClient(server.url)];
    await other.appendToStream('other-1', jsonEvent({ type: 'Noted', data: {} }));
    const disposal = new Promise((resolve) => server.database.once('written', () => resolve(other.dispose())));
    await Promise.all([append(log, 'note-1', newEvents(1)), disposal]);
    expect(server.counts.append).toBe(2);
  });

  test('reports conflicts and true revisions when it is set not to throw', async () => {
    const server = await freshLogServer();
    const log = await open(bareClient(`${server.url}&throwOnAppendFailure=false`));
    seed(server, 'note-1', 'Noted', 7);
    expect(await log.append([{ stream: 'note-1', expected: 1, events: newEvents(1) }])).toBe('conflict');
    expect((await append(log, 'note-1', newEvents(1))).revision).toBe(7);
  });

  test('keeps its own subscriptions when the log closes', async () => {
    const server = await freshLogServer();
    const client = bareClient(server.url);
    const types: unknown[] = [];
    client.subscribeToAll().on('data', ({ event }) => types.push(event?.type));
    await expect.poll(() => server.counts.openReads, PATIENCE).toBe(1);
    await (await open(client)).close();
    seed(server, 'note-1', 'Noted', 1);
    await expect.poll(() => types, PATIENCE).toContain('Noted');
  });
});
