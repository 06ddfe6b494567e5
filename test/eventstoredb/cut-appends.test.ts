import { expect, onTestFinished, test } from 'vitest';
import { append, collect, newEvents } from '../log/events.js';
import { freshLogServer } from '../support/logs.js';
import { eventually, expectError } from '../support/outcomes.js';
import { startProxy } from '../support/tcp-proxy.js';
import { IMPATIENT, open } from './test-log.js';

const EVENTS = 40;

/** More than a connection takes at once, so that the append can be stopped between two of its events. */
const largeEvents = () => newEvents(EVENTS, { text: 'x'.repeat(20_000) });

test.for(['cut', 'stall'] as const)('an append that meets a %s lands whole or not at all', async (fault) => {
  const server = await freshLogServer();
  const proxy = await startProxy(server);
  onTestFinished(() => proxy.close());
  const log = await open(`esdb://127.0.0.1:${proxy.port}?tls=false${IMPATIENT}`);
  await append(log, 'note-0', newEvents(1));

  const events = largeEvents();
  proxy.onRequest(fault === 'cut' ? events[EVENTS / 2]!.id : 'note-1', proxy[fault]);
  await expectError(append(log, 'note-1', events), 'outcome-unknown');
  proxy.heal();
  await eventually(() => append(log, 'note-0', newEvents(1), 'any'));
  await eventually(() => expect(server.counts.openAppends).toBe(0));
  expect([0, EVENTS]).toContain((await collect((await open(server.url)).readStream('note-1'))).length);
});
