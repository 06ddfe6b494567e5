import { fork } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { limits, reject } from 'indextable';
import { expect, onTestFinished, test } from 'vitest';
import { latest } from '../support/apps.js';
import { eventually, times } from '../support/outcomes.js';
import { embedded } from '../support/stores.js';
import { clientOf, expectProblem, LATEST, served } from './served.js';
import { things } from './things.js';

const bySize = '/projections/things/indexes/bySize';

test('oversized input costs under a second in a 256 MiB heap, and the server prints nothing', async () => {
  const execArgv = ['--import', 'tsx', '--max-old-space-size=256'];
  const child = fork('test/http/programs/serve-things.ts', [embedded.fresh()], { execArgv, silent: true });
  onTestFinished(() => void child.kill('SIGKILL'));
  const printed = Promise.all([text(child.stdout!), text(child.stderr!)]);
  const { url, get, post, postRaw } = clientOf((await once(child, 'message'))[0]);
  // Processor time, as the clock also counts what else the machine is doing.
  const spentMs = async () => {
    child.send('usage');
    const [{ user, system }] = await once(child, 'message');
    return (user + system) / 1_000;
  };
  const endless = async () => {
    const sent = request(`${url}/commands/Put`, { method: 'POST', headers: { 'content-type': 'application/json' } });
    sent.on('error', () => undefined).write(' '.repeat(limits.bodyBytes + 1));
    const [response] = await once(sent, 'response');
    expect([response.statusCode, response.headers.connection]).toEqual([413, 'close']);
  };
  const nested = (depth: number) => `{"id":"a","extra":${'['.repeat(depth)}${']'.repeat(depth)}}`;
  const refusals = [
    endless,
    () => expectProblem(post('/commands/Fail', '://'.repeat(300_000)), 500, 'handler-failed'),
    () =>
      expectProblem(
        postRaw('/commands/Put', '', { 'content-length': 5e9 }),
        413,
        'too-large',
        `${limits.bodyBytes} bytes`,
      ),
    () => expectProblem(postRaw('/commands/Put', nested(500_000)), 413, 'too-large', 'nests deeper than 64'),
    () => expectProblem(postRaw('/commands/Put', nested(limits.nesting)), 413, 'too-large', 'nests deeper'),
    () => expectProblem(post('/commands/Put', { id: 'a', tags: times(500_000, () => 0) }), 413, 'too-large', 'values'),
    () =>
      expectProblem(
        post('/commands/Put', { id: 'a', tags: times(limits.bodyValues - 3, () => 0) }),
        400,
        'invalid-input',
        'tags.0',
      ),
    () => expectProblem(post('/commands/Inflate', { bytes: limits.eventBytes }), 413, 'too-large', 'Event Put'),
    () => expectProblem(post('/commands/Put', { id: 'x'.repeat(1_000_000) }), 413, 'too-large', `${limits.nameLength}`),
    () =>
      expectProblem(post('/commands/Put', { id: 'a' }, { 'idempotency-key': 'k'.repeat(1_025) }), 400, 'invalid-input'),
    () => expectProblem(get(`${bySize}?key=${'1'.repeat(20_000)}`), 431, 'too-large', 'URL and headers'),
    () => expectProblem(get(`${bySize}?key=${'1'.repeat(15_000)}x`), 400, 'invalid-input'),
    () => expectProblem(get(`${bySize}?limit=${limits.pageSize + 1}`), 400, 'invalid-input', `${limits.pageSize}`),
    () =>
      expectProblem(get(`${bySize}?timeout=${limits.httpWaitMs + 1}`), 400, 'invalid-input', `${limits.httpWaitMs}`),
  ];
  for (const refusal of refusals) {
    const before = await spentMs();
    await refusal();
    expect((await spentMs()) - before, String(refusal)).toBeLessThan(1_000);
  }
  expect((await postRaw('/commands/Put', nested(limits.nesting - 1))).status).toBe(200);
  expect((await get(`/projections/things/rows/a?${LATEST}`)).status).toBe(200);

  child.disconnect();
  expect(await once(child, 'exit')).toEqual([0, null]);
  expect(await printed).toEqual(['', '']);
});

test.for([
  ['size', [{ extra: 'x'.repeat(600_000) }, { postcode: 'x'.repeat(600_000) }], limits.rowBytes],
  ['entries', [{ tags: times(limits.entriesPerRow + 1, String) }], limits.entriesPerRow],
] as const)('a row past the limit on %s halts its projection, which names the limit', async ([, changes, limit]) => {
  const { get, post } = await served(things().config);
  for (const change of changes) await post('/commands/Put', { id: 'a', ...change });
  await expectProblem(get(`/projections/things/rows/a?${LATEST}`), 503, 'halted', `${limit}`);
});

test('a live query past the limit is refused, until a client leaves', async () => {
  const { app, get, open } = await served(things().config);
  const live = app.query('things').index.bySize!.watch(1);
  const others = times(limits.liveQueries - 1, () => live.subscribe());
  onTestFinished(() => others.forEach((other) => other.unsubscribe()));
  const last = await open('GET', `${bySize}/watch`);
  expect(last.statusCode).toBe(200);
  const { headers } = await expectProblem(get(`${bySize}/watch`), 503, 'overloaded', `${limits.liveQueries}`);
  expect(headers['retry-after']).toBe('1');
  last.destroy();
  await eventually(async () => expect((await open('GET', `${bySize}/watch`)).statusCode).toBe(200));
});

test('a command past the limit of the queue is refused', async () => {
  const { config, faults } = things();
  const { app, post } = await served(config);
  let release!: () => void;
  const held = new Promise<void>((resolve) => (release = resolve));
  faults.decide = () => held.then(() => reject('released'));
  const queued = Promise.allSettled(times(limits.queuedCommands, (n) => app.dispatch('Put', { id: `${n % 100}` })));
  try {
    await expectProblem(post('/commands/Put', { id: 'a' }), 503, 'overloaded', `${limits.queuedCommands}`);
  } finally {
    release();
    await queued;
  }
});

test('requests that read a whole projection queue only a few deep', async () => {
  const { app, post } = await served(things().config, { admin: true });
  await app.import(times(3_000, (size) => ({ stream: `thing-${size}`, type: 'Put', data: { size } })));
  await app.query('things').get('0', latest);
  const replies = await Promise.all(times(20, () => post('/projections/things/verify')));
  expect(new Set(replies.map(({ body }) => body.code ?? body.ok))).toEqual(new Set([true, 'overloaded']));
});
