import { once } from 'node:events';
import { getRequestListener } from '@hono/node-server';
import express from 'express';
import { defineApp, defineProjection } from 'indextable';
import { createHandler, type Asked, type Authorize, type HandlerOptions } from 'indextable/fetch';
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { clientOf } from '../http/served.js';
import { collect, openApp } from '../support/apps.js';
import { counter, events } from '../support/domain.js';
import { expectError } from '../support/outcomes.js';

const counters = defineProjection({
  ...{ name: 'counters', version: 1, events, category: 'counter' },
  row: z.object({ kind: z.string(), total: z.number() }),
  on: { Added: (row, { data }) => ({ kind: 'plain', total: (row?.total ?? 0) + data.amount }) },
  indexes: { byTotal: { key: 'total' }, byBoth: { key: ['kind', 'total'] } },
  totals: { perKind: { key: 'kind' } },
});

async function handling(authorize: Authorize, options: Partial<HandlerOptions> = {}) {
  const app = await openApp(defineApp({ aggregates: [counter], projections: [counters] }));
  const logger = { ...console, error: vi.fn() };
  const handle = createHandler(app, { prefix: '/api/', authorize, logger, ...options });
  const call = async (path: string, body?: unknown, headers: Record<string, string> = {}) => {
    const init = {
      method: 'POST',
      body: JSON.stringify(body),
      headers: { 'content-type': 'application/json', ...headers },
    };
    const response = await handle(
      new Request(`http://shop.example/api${path}`, body === undefined ? { headers } : init),
    );
    return { ...(await response.json()), status: response.status };
  };
  return { app, handle, call, logger };
}

const byHeader: Authorize = ({ headers }) => ({ user: headers.get('user') ?? undefined });

test('authorize is required', async () => {
  const { app } = await handling(() => true);
  await expectError(() => createHandler(app, {} as HandlerOptions), 'invalid-setup', 'authorize');
});

test('it is told what each request asks for, typed', async () => {
  let asked: Asked | undefined;
  const { call } = await handling((_, what) => ((asked = what), false));
  const lookups = '/projections/counters';
  const cases: [string, unknown, Asked][] = [
    [
      '/commands/Add',
      { id: 'c-1' },
      { operation: 'dispatch.Add', kind: 'command', id: 'c-1', input: { id: 'c-1', amount: 1 } },
    ],
    [`${lookups}/rows/a%2Fb`, undefined, { operation: 'counters.get', kind: 'query', id: 'a/b' }],
    [`${lookups}/rows?id=..`, undefined, { operation: 'counters.getByParameter', kind: 'query', id: '..' }],
    [`${lookups}/indexes/byTotal?key=7`, undefined, { operation: 'counters.byTotal.list', kind: 'query', key: 7 }],
    [`${lookups}/indexes/byTotal/watch`, undefined, { operation: 'counters.byTotal.watch', kind: 'query' }],
    [
      `${lookups}/indexes/byBoth/count?key=a`,
      undefined,
      { operation: 'counters.byBoth.count', kind: 'query', key: ['a'] },
    ],
    [
      `${lookups}/totals/perKind/get?key=a`,
      undefined,
      { operation: 'counters.totals.perKind.get', kind: 'query', key: 'a' },
    ],
    ['/erase', { streams: ['a-1'] }, { operation: 'erase', kind: 'admin', input: { streams: ['a-1'] } }],
    ['/status', undefined, { operation: 'status', kind: 'admin' }],
  ];
  for (const [path, body, expected] of cases) {
    expect(await call(path, body), path).toMatchObject({ status: 403, code: 'forbidden' });
    expect(asked).toEqual(expected);
  }
});

test('no route but health answers a caller who is refused', async () => {
  const { app, call } = await handling(({ headers }) => headers.has('user'));
  const { paths } = await call('/openapi.json', undefined, { user: 'ada' });
  const answered: string[] = [];
  for (const [path, { post }] of Object.entries<{ post?: unknown }>(paths)) {
    const query = path.endsWith('/rows') ? '?id=a' : path.endsWith('/top') ? '?by=count' : '';
    if ((await call(path + query, post && { id: 'a', notes: [] })).status !== 403) answered.push(path);
  }
  expect(Object.keys(paths).length).toBeGreaterThan(30);
  expect(answered).toEqual(['/health/live', '/health/ready']);
  expect(await collect(app.readAll())).toEqual([]);
});

test("a cursor from another key's page gives none of its rows", async () => {
  const { call } = await handling(() => true);
  for (const [at, amount] of [1, 1, 2, 3, 3].entries()) await call('/commands/Add', { id: `c${at}`, amount });
  const list = '/projections/counters/indexes/byTotal/ids?waitFor=latest&timeout=60000';
  for (const [key, order] of [
    [1, 'asc'],
    [3, 'desc'],
  ]) {
    const { cursor } = await call(`${list}&key=${key}&order=${order}&limit=1`);
    const { items = [] } = await call(`${list}&key=2&order=${order}&cursor=${cursor}`);
    expect(items.filter((id: string) => id !== 'c2')).toEqual([]);
  }
});

test('a caller cannot replace the metadata that it sets', async () => {
  const metadata = { userId: 'ada', $correlationId: 'trusted' };
  const { app, call } = await handling(() => ({ metadata }));
  const headers = { 'correlation-id': 'forged', 'causation-id': 'own' };
  await call('/commands/Add', { id: 'c', metadata: { userId: 'bob' } }, headers);
  expect((await collect(app.readAll()))[0]!.metadata).toEqual({ ...metadata, $causationId: 'own' });
});

test("an idempotency key is one user's, and is refused without a user", async () => {
  const { app, call } = await handling(byHeader);
  const add = (user: string, key = 'k') =>
    call('/commands/Add', { id: 'c' }, { ...(user && { user }), 'idempotency-key': key });
  await app.dispatch('Add', { id: 'c' }, { idempotencyKey: 'k' });
  const replies = [await add('ada'), await add('bob'), await add('ada'), await add('ad', 'ak')];
  expect(replies.map(({ revision }) => revision)).toEqual([1, 2, 1, 3]);
  expect(await add('')).toMatchObject({ status: 400, detail: expect.stringContaining('signed in') });
  for (const key of ['', 'k'.repeat(1_025)]) expect(await add('ada', key)).toMatchObject({ status: 400 });
});

test.for([
  [() => undefined, 403],
  [() => Promise.reject(Object.assign(new Error('Sign in'), { statusCode: 401 })), 401],
  [() => Promise.reject(new Error('secret')), 500],
  [() => ({ id: 'a session' }), 500],
  [() => 'ada', 500],
  [() => new Response(null, { status: 401 }), 500],
  [() => new Error('not signed in'), 500],
] as const)('nothing runs where it gives neither consent nor refusal: %s', async ([authorize, status]) => {
  const { app, call, logger } = await handling(authorize as unknown as Authorize);
  const reply = await call('/commands/Add', { id: 'c' });
  expect([reply.status, logger.error.mock.calls.length]).toEqual([status, status === 500 ? 1 : 0]);
  expect(JSON.stringify(reply)).not.toContain('secret');
  expect(await collect(app.readAll())).toEqual([]);
});

test('paths beside the prefix, admin routes that are turned off, and endless bodies are refused', async () => {
  const { handle, call } = await handling(() => true, { admin: false });
  for (const path of ['/status', '/apistatus']) expect((await handle(new Request(`http://x${path}`))).status).toBe(404);
  expect(await call('/events', {})).toMatchObject({ status: 403 });
  const body = new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(65_536)) });
  const endless = { method: 'POST', body, duplex: 'half', headers: { 'content-type': 'application/json' } };
  expect((await handle(new Request('http://x/api/commands/Add', endless))).status).toBe(413);
});

test.for([
  [
    'keeps the bytes',
    { verify: (request: object, _: unknown, rawBody: Buffer) => Object.assign(request, { rawBody }) },
    200,
  ],
  ['does not', {}, 500],
] as const)('behind an express.json() that %s, a post is answered', async ([, options, status]) => {
  const { handle, logger } = await handling(() => true);
  const listener = getRequestListener(handle, { overrideGlobalObjects: false });
  const server = express().use(express.json(options)).all('/api/*path', listener).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const { post } = clientOf(`http://127.0.0.1:${server.address().port}`);
  expect((await post('/api/commands/Add', { id: 'c' })).status).toBe(status);
  expect(JSON.stringify(logger.error.mock.calls).includes('before any body parser')).toBe(status === 500);
});
