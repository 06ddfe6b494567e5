import { once } from 'node:events';
import { createServer, request, type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { getRequestListener } from '@hono/node-server';
import type { App, AppDefinition, AppOptions } from 'indextable';
import { createHandler } from 'indextable/fetch';
import { logActivity, serve, type Server, type ServeOptions } from 'indextable/http';
import { pino } from 'pino';
import { expect, onTestFinished } from 'vitest';
import { openApp } from '../support/apps.js';

export const ada = { userId: 'u1', email: 'Ada@example.com', name: 'Ada', city: 'London' };
export const LATEST = 'waitFor=latest&timeout=60000';

/** `test:long` runs the tests of the routes a second time, on `createHandler`. Those of what `serve` adds skip that. */
export const isHandler = process.env.TEST_SERVER === 'handler';

async function serveHandler(app: App<unknown>, { admin = false, token, logger }: ServeOptions): Promise<Server> {
  const authorize = ({ headers }: Request) =>
    (!token || headers.get('authorization') === `Bearer ${token}`) && { user: 'tester' };
  const server = createServer(
    getRequestListener(createHandler(app, { admin, logger, authorize }), { overrideGlobalObjects: false }),
  ).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const stopLogging = logActivity(app, logger!);
  const close = async () => (stopLogging(), server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close };
}

/** An app with a server on a free port, both closed after the test. */
export async function served<Commands>(
  config: AppDefinition<Commands, unknown>,
  options: ServeOptions = {},
  appOptions: AppOptions = {},
) {
  const app = await openApp(config, appOptions);
  const logged: Record<string, unknown>[] = [];
  const logger = pino({}, { write: (line) => void logged.push(JSON.parse(line)) });
  const server = await (isHandler ? serveHandler : serve)(app, { port: 0, logger, ...options });
  onTestFinished(() => server.close());
  return { app, server, logged, ...clientOf(server.url) };
}

/** Unlike `fetch`, it sends any header and any path as given. */
export function clientOf(url: string) {
  const open = async (method: string, path: string, headers: OutgoingHttpHeaders = {}, body?: string | Buffer) => {
    const sent = request(url, { method, path, headers }).on('error', () => undefined);
    return (await once(sent.end(body), 'response'))[0] as IncomingMessage;
  };
  const send = async (...args: Parameters<typeof open>) => {
    const response = await open(...args);
    const [raw, { statusCode: status, headers }] = [await text(response), response];
    return { status, headers, raw, body: raw && headers['content-type']?.includes('json') ? JSON.parse(raw) : raw };
  };
  const json = { 'content-type': 'application/json' };
  return {
    url,
    open,
    send,
    get: (path: string, headers?: OutgoingHttpHeaders) => send('GET', path, headers),
    post: (path: string, body?: unknown, headers?: OutgoingHttpHeaders) =>
      body === undefined
        ? send('POST', path, headers)
        : send('POST', path, { ...json, ...headers }, JSON.stringify(body)),
    postRaw: (path: string, body: string | Buffer, headers?: OutgoingHttpHeaders) =>
      send('POST', path, { ...json, ...headers }, body),
  };
}

type Reply = Awaited<ReturnType<ReturnType<typeof clientOf>['send']>>;

export async function expectProblem(reply: Promise<Reply>, status: number, code: string, detail: string | RegExp = '') {
  const answer = await reply;
  expect([answer.status, answer.body.status, answer.body.code], answer.raw).toEqual([status, status, code]);
  expect(answer.headers['content-type']).toMatch(/^application\/problem\+json/);
  expect(answer.body.detail).toMatch(detail);
  return answer;
}

export async function* eventsOf(response: IncomingMessage) {
  let event = 'message';
  for await (const line of createInterface({ input: response })) {
    if (line.startsWith('event: ')) event = line.slice('event: '.length);
    if (line.startsWith('data: ')) yield { event, data: JSON.parse(line.slice('data: '.length)) };
  }
}
