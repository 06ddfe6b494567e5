import { describe, expect, test } from 'vitest';
import { BEGINNING, type EventLog } from '../../src/log/event-log.js';
import { numbersOf, START } from '../../src/log/position.js';
import { append, collect, follower, followFor, idsOf, newEvents } from '../log/events.js';
import { IMPATIENT, PATIENCE, seed, sentUntilQuiet, serverAndLog } from './test-log.js';

const unavailable = { name: 'IndexTableError', code: 'unavailable' };

const reads = {
  stream: async (log: EventLog) => log.readStream('note-1'),
  range: async (log: EventLog) => log.read(START, (await log.head()).position),
  subscription: async (log: EventLog) => log.follow(BEGINNING, new AbortController().signal),
};

describe.each(Object.entries(reads))('a read of a %s', (_, read) => {
  test('stays a bounded way ahead of its consumer, and frees the call when it is left', async () => {
    const [server, log] = await serverAndLog();
    seed(server, 'note-1', 'Noted', 600, { text: 'x'.repeat(100_000) });
    for await (const batch of await read(log)) {
      expect(await sentUntilQuiet(server)).toBeLessThan(batch.length + 300);
      expect(server.counts.openReads).toBe(1);
      break;
    }
    await expect.poll(() => server.counts.openReads, PATIENCE).toBe(0);
  });

  test('reports an error that came while its consumer was busy', async () => {
    const [server, log] = await serverAndLog();
    seed(server, 'note-1', 'Noted', 400, { text: 'x'.repeat(100_000) });
    const batches = (await read(log)) as AsyncGenerator<never>;
    await batches.next();
    server.stop();
    await sentUntilQuiet(server);
    await expect(collect(batches)).rejects.toMatchObject(unavailable);
  });
});

test.each(['stream', 'range'] as const)('a %s is read whole if the server stops being ready midway', async (kind) => {
  const [server, log] = await serverAndLog();
  seed(server, 'note-1', 'Noted', 300, { text: 'x'.repeat(100_000) });
  const revisions = [];
  for await (const batch of await reads[kind](log)) {
    if (revisions.length === 0) server.faults.interruptReads();
    revisions.push(...batch.map(({ revision }) => revision));
  }
  expect(revisions).toEqual([...Array(300).keys()]);
});

test('every read gives up on a server that does not answer', async () => {
  const [server, log] = await serverAndLog(IMPATIENT);
  const bookmark = await append(log, 'note-1', newEvents(1));
  server.faults.inject('read', 'hang', Infinity);
  server.faults.inject('subscribe', 'hang', Infinity);
  const calls = [
    log.head(),
    log.contains(bookmark),
    log.lastEvent('note-1'),
    collect(log.readStream('note-1')),
    collect(log.read(START, bookmark.position)),
    followFor(log, BEGINNING, 1),
  ];
  await Promise.all(calls.map((call) => expect(call).rejects.toMatchObject(unavailable)));
  await expect.poll(() => server.counts.openReads, PATIENCE).toBe(0);
});

test('a range frees its call before it gives its last batch', async () => {
  const [server, log] = await serverAndLog();
  const { id, position } = await append(log, 'note-1', newEvents(1));
  expect((await (log.read(START, position) as AsyncGenerator).next()).value).toMatchObject([{ id }]);
  await expect.poll(() => server.counts.openReads, PATIENCE).toBe(0);
});

test('reads that have ended leave room for a later one to stay open', async () => {
  const [server, log] = await serverAndLog();
  seed(server, 'small-1', 'Noted', 1);
  for (let n = 0; n < 50; n++) await collect(log.readStream('small-1'));
  seed(server, 'note-1', 'Noted', 25_000);
  expect(await collect(log.readStream('note-1'))).toHaveLength(25_000);
  expect(server.counts.read).toBe(51);
});

test('a range that the server ends early is an error, not a shorter range', async () => {
  const [server, log] = await serverAndLog();
  server.faults.hold(numbersOf((await append(log, 'note-1', newEvents(1))).position)[0]!);
  const { position } = await append(log, 'note-1', newEvents(1));
  const batches = log.read(START, position) as AsyncGenerator<never>;
  await batches.next();
  server.faults.endSubscriptions();
  await expect(collect(batches)).rejects.toMatchObject(unavailable);
});

describe('a subscription', () => {
  test.each(['endSubscriptions', 'silenceSubscriptions'] as const)('throws after %s', async (fault) => {
    const [server, log] = await serverAndLog(IMPATIENT);
    const following = follower(log, BEGINNING);
    seed(server, 'note-1', 'Noted', 1);
    await expect.poll(() => following.events, PATIENCE).toHaveLength(1);
    server.faults[fault]();
    seed(server, 'note-1', 'Noted', 2);
    expect(await following.outcome).toMatchObject(unavailable);
  });

  test('takes neither a quiet log nor a long run of links for a stall', async () => {
    const [server, log] = await serverAndLog(IMPATIENT);
    const following = follower(log, BEGINNING);
    await expect.poll(() => server.counts.read, PATIENCE).toBeGreaterThan(5);
    server.faults.scanDelay = 150;
    seed(server, '$ce-note', '$>', 15 * 1024, '0@note-1');
    const { position } = await append(log, 'note-1', newEvents(1));

    expect(await collect(log.read(START, position))).toHaveLength(1);
    await expect.poll(() => following.events, PATIENCE).toHaveLength(1);
  });

  test('loses nothing when it is dropped with events and checkpoints still in its buffers', async () => {
    const [server, log] = await serverAndLog();
    seed(server, 'note-1', 'Noted', 12_000);
    const seen = await followFor(log, BEGINNING, 1);
    if (seen.length < 12_000) seen.push(...(await followFor(log, seen.at(-1)!, 12_000 - seen.length)));
    expect(seen.map(({ revision }) => revision)).toEqual([...Array(12_000).keys()]);
  });

  test('ends with the log', async () => {
    const [server, log] = await serverAndLog();
    const following = follower(log, BEGINNING);
    await expect.poll(() => server.counts.openReads, PATIENCE).toBe(1);
    await log.close();

    expect(await following.outcome).toMatchObject({ code: 'closed' });
    await expect(log.head()).rejects.toMatchObject({ code: 'closed' });
    await expect(append(log, 'note-1', newEvents(1))).rejects.toMatchObject({ code: 'closed' });
    await expect.poll(() => server.counts.openReads, PATIENCE).toBe(0);
  });
});

describe('the head', () => {
  test('is the beginning while there are only system events', async () => {
    const [, log] = await serverAndLog();
    expect(await log.head()).toEqual(BEGINNING);
  });

  test('costs one event, however many links follow it', async () => {
    const [server, log] = await serverAndLog();
    const { id, position } = await append(log, 'note-1', newEvents(1));
    seed(server, '$ce-note', '$>', 1000, '0@note-1');
    await log.head();
    const before = { ...server.counts };

    expect(await log.head()).toEqual({ id, position });
    expect(server.counts).toMatchObject({ read: before.read + 1, eventsSent: before.eventsSent + 1 });
  });

  test('goes back with a restored backup', async () => {
    const [server, log] = await serverAndLog();
    const { id, position } = await append(log, 'note-1', newEvents(1));
    const restore = server.database.backUp();
    await append(log, 'note-1', newEvents(1));
    await log.head();
    restore();
    seed(server, '$ce-note', '$>', 1, '0@note-1');
    expect(await log.head()).toEqual({ id, position });
  });
});

test('a range may start or end at an event that was scavenged', async () => {
  const [server, log] = await serverAndLog();
  const kept = await append(log, 'note-2', newEvents(1));
  const scavenged = await append(log, 'note-1', newEvents(1));
  const last = await append(log, 'note-1', newEvents(1));
  server.database.softDelete('note-1', 'any');
  server.database.scavenge();

  expect(idsOf(await collect(log.read(START, scavenged.position)))).toEqual([kept.id]);
  expect(idsOf(await collect(log.read(scavenged.position, last.position)))).toEqual([last.id]);
});

test('a range that ends beyond the end of the log is a mismatch', async () => {
  const [server, log] = await serverAndLog(IMPATIENT);
  await append(log, 'note-1', newEvents(1));
  const restore = server.database.backUp();
  const { position } = await append(log, 'note-1', newEvents(1));
  restore();
  await expect(collect(log.read(START, position))).rejects.toMatchObject({ code: 'log-mismatch' });
});

test('a subscription notices a restore between the check of its bookmark and its start', async () => {
  const [server, log] = await serverAndLog();
  const restore = server.database.backUp();
  const lost = await append(log, 'note-1', newEvents(1));
  server.faults.inject('subscribe', 'unavailable', Infinity);
  const following = followFor(log, lost, 1).catch((error: unknown) => error);
  await expect.poll(() => server.counts.subscribe, PATIENCE).toBeGreaterThan(0);
  restore();
  seed(server, 'note-1', 'Noted', 3);
  server.faults.clear();
  expect(await following).toMatchObject({ code: 'log-mismatch' });
});
