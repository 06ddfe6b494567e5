import { describe, expect, test } from 'vitest';
import { NO_STREAM, type EventLog, type LogEvent } from '../../src/log/event-log.js';
import { MOST_CALLS } from '../../src/log/eventstoredb/connection.js';
import { numbersOf, START } from '../../src/log/position.js';
import { append, collect, newEvents } from '../log/events.js';
import { freshLogServer } from '../support/logs.js';
import { startApp } from './counter-app.js';
import { IMPATIENT, PATIENCE, seed, serverAndLog } from './test-log.js';

type Batches = AsyncGenerator<readonly LogEvent[]>;

const calls = {
  append: (log: EventLog, n: number) => append(log, `note-${n}`, newEvents(1), NO_STREAM),
  read: (log: EventLog, n: number) => log.lastEvent(`note-${n}`),
};
const kinds = ['append', 'read'] as const;

/** How each of many calls ended: `ok`, or its error's code. */
function burst(count: number, call: (n: number) => Promise<unknown>): Promise<string[]> {
  const outcomeOf = (n: number) =>
    call(n).then(
      () => 'ok',
      ({ code }) => code,
    );
  return Promise.all(Array.from({ length: count }, (_, n) => outcomeOf(n)));
}

test('3,000 commands at once all succeed, each with one append', async () => {
  const server = await freshLogServer();
  const { app, table } = await startApp(server.url);
  const outcomes = await burst(3_000, (n) => app.dispatch('Count', { id: String(n) }));

  expect(new Set(outcomes)).toEqual(new Set(['ok']));
  expect(server.counts.append).toBe(3_000);
  expect(server.counts.mostOpenCalls).toBeLessThan(90);
  await expect.poll(() => table.index.byCount.count(1), PATIENCE).toBe(3_000);
});

describe.each(kinds)('a queued %s', (kind) => {
  test('has its whole deadline once it is sent', async () => {
    const [server, log] = await serverAndLog('&defaultDeadline=2000');
    server.faults.latency = 250;
    expect(new Set(await burst(900, (n) => calls[kind](log, n)))).toEqual(new Set(['ok']));
    expect(server.counts[kind]).toBe(900);
  });

  test.each(['hang', 'timeout'] as const)('fails unsent while those before it meet a %s', async (fault) => {
    const [server, log] = await serverAndLog(IMPATIENT);
    server.faults.inject(kind, fault, Infinity);
    server.faults.latency = 200;
    const outcomes = await burst(3_000, (n) => calls[kind](log, n));

    expect(outcomes).not.toContain('ok');
    expect(outcomes.filter((code) => code === 'unavailable').length).toBeGreaterThan(2_900);
    expect(server.counts[kind]).toBeLessThan(300);
    server.faults.clear();
    expect(await burst(1, (n) => calls[kind](log, n))).toEqual(['ok']);
  });

  test('fails when nothing listens', async () => {
    const [server, log] = await serverAndLog(IMPATIENT);
    server.stop();
    expect(new Set(await burst(3_000, (n) => calls[kind](log, n)))).toEqual(new Set(['unavailable']));
  });

  test('is not sent once the log is closed', async () => {
    const [server, log] = await serverAndLog();
    const outcomes = burst(500, (n) => calls[kind](log, n));
    await log.close();
    expect((await outcomes).filter((code) => code === 'closed').length).toBeGreaterThan(400);
    expect(server.counts[kind]).toBeLessThan(100);
  });
});

test('one hang among calls that are answered fails only itself', async () => {
  const [server, log] = await serverAndLog('&defaultDeadline=2000');
  server.faults.latency = 250;
  server.faults.inject('read', 'hang');
  const outcomes = await burst(300, (n) => calls.read(log, n));
  expect(outcomes.filter((outcome) => outcome !== 'ok')).toEqual(['unavailable']);
});

test('a queue of appends that the server refuses for good reason is not taken for an outage', async () => {
  const [server, log] = await serverAndLog('&defaultDeadline=2000', { maxAppendBytes: 1 });
  server.faults.latency = 250;
  expect(new Set(await burst(400, (n) => calls.append(log, n)))).toEqual(new Set(['too-large']));
});

test('appends and stream reads that hang do not hold up the head', async () => {
  const [server, log] = await serverAndLog('&defaultDeadline=600000');
  const { id, position } = await append(log, 'first-1', newEvents(1));
  server.faults.inject('append', 'hang', Infinity);
  server.faults.inject('read', 'hang', MOST_CALLS.streams);
  for (const kind of kinds) void burst(200, (n) => calls[kind](log, n));
  await expect.poll(() => server.counts.read, PATIENCE).toBeGreaterThanOrEqual(MOST_CALLS.streams);
  expect(await log.head()).toEqual({ id, position });
  await log.close();
});

describe('a long read, while many others are paused', () => {
  const EVENTS = 300;
  const { keptOpen } = MOST_CALLS;

  async function crowdedLog() {
    const [server, log] = await serverAndLog();
    const first = await append(log, 'first-1', newEvents(1));
    const held = await append(log, 'first-1', newEvents(1));
    server.faults.hold(numbersOf(first.position)[0]!, numbersOf(held.position)[0]!);
    await burst(keptOpen, () => (log.read(START, held.position) as Batches).next());
    const restore = server.database.backUp();
    const fill = () => seed(server, 'note-1', 'Noted', EVENTS, { text: 'x'.repeat(100_000) });
    fill();
    const { position } = await log.head();
    const reads = { stream: log.readStream('note-1') as Batches, range: log.read(held.position, position) as Batches };
    return { server, reads, rewrite: () => (restore(), fill()) };
  }

  test.each(['stream', 'range'] as const)('gives up its call while it waits, and goes on (%s)', async (kind) => {
    const { server, reads } = await crowdedLog();
    await expect.poll(() => server.counts.openReads, PATIENCE).toBe(keptOpen);
    const first = (await reads[kind].next()).value as LogEvent[];
    await expect.poll(() => server.counts.openReads, PATIENCE).toBe(keptOpen);

    expect(server.counts.eventsSent).toBeLessThan(EVENTS);
    const revisions = [...first, ...(await collect(reads[kind]))].map(({ revision }) => revision);
    expect(revisions).toEqual([...Array(EVENTS).keys()]);
  });

  test.each([
    ['stream', 'unavailable'],
    ['range', 'log-mismatch'],
  ] as const)('does not go on in a log that was restored meanwhile (%s)', async (kind, code) => {
    const { reads, rewrite } = await crowdedLog();
    await reads[kind].next();
    rewrite();
    await expect(collect(reads[kind])).rejects.toMatchObject({ code });
  });
});
