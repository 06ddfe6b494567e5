import { parse as parseQuery } from 'node:querystring';
import type { Observable } from 'rxjs';
import { z } from 'zod';
import type { App } from '../app/app.js';
import { Api } from '../http/api.js';
import { CONSOLE_PATHS, consoleReply } from '../http/console-files.js';
import { EVENT_STREAM, EVENT_STREAM_HEADERS, eventStream } from '../http/event-stream.js';
import type { Logger } from '../http/log-activity.js';
import { METRICS_TYPE } from '../http/metrics.js';
import { checkEscapes, type Call, type Operation } from '../http/operation.js';
import { headersOfProblem, reportProblem, type Problem } from '../http/problem.js';
import { noSuchRoute, refusalOf } from '../http/unknown-route.js';
import { aBoolean, aFunction, checkOptions, optionsOf } from '../schemas/check-options.js';
import { callerOf, type Authorize } from './authorize.js';
import { readJson, toResponseBody } from './bodies.js';

export interface HandlerOptions {
  /** Decides on each request, but for those for health and for the console's files, which hold no data. */
  readonly authorize: Authorize;
  /** The start of the path of every request, such as `/api`. */
  readonly prefix?: string;
  /** `false` refuses the routes that steer the app or read its events, whatever `authorize` would say. */
  readonly admin?: boolean;
  /** Gets the cause of each 500. The default is `console`. */
  readonly logger?: Logger;
}

const expected = optionsOf({
  authorize: aFunction,
  prefix: z
    .string()
    .regex(/^(\/[^?#\s]*)?$/)
    .optional()
    .describe('a path, such as /api'),
  admin: aBoolean.optional(),
  logger: z.object({ error: aFunction }).optional().describe('a pino logger'),
});

/** A URL's path, and its query. */
const PARTS = /^[^/]*\/\/[^/?#]*([^?#]*)\??([^#]*)/;
const ROW = /^(\/projections\/[^/]+\/rows\/)(.*)/s;
/** An answer is for the one caller that was let through. */
const PRIVATE = { 'cache-control': 'no-store' };
const JSON_HEADERS = { ...PRIVATE, 'content-type': 'application/json; charset=utf-8' };

/** An app's routes as one function, for any server or platform that speaks `Request` and `Response`. It never rejects. */
export function createHandler(app: App<unknown>, options: HandlerOptions): (request: Request) => Promise<Response> {
  checkOptions('createHandler', options ?? {}, expected, 'invalid-setup');
  const { authorize, admin = true, logger = console } = options;
  const prefix = options.prefix?.replace(/\/+$/, '') ?? '';
  const api = new Api(app, admin, true);
  const { metrics, closing } = api.context;
  const routes = new Map(api.operations.map((operation) => [`${operation.method} ${operation.path}`, operation]));

  const run = async (request: Request, operation: Operation, given: Pick<Call, 'query' | 'id'>): Promise<Response> => {
    const asked: Call = {
      ...given,
      url: request.url,
      body: operation.method === 'POST' ? await readJson(request) : undefined,
      header: (name) => request.headers.get(name) ?? undefined,
      whileConnected: () => request.signal,
    };
    api.check(operation, asked);
    const call = {
      ...asked,
      caller: operation.access === 'open' ? {} : await callerOf(authorize, request, operation, asked),
    };
    const answer = await operation.handle(call);
    if (!operation.mediaType) return new Response(JSON.stringify(answer), { headers: JSON_HEADERS });
    if (operation.mediaType !== EVENT_STREAM) {
      return new Response(answer as string, { headers: { ...PRIVATE, 'content-type': METRICS_TYPE } });
    }
    const report = (error: unknown): Problem => reportProblem(error, { method: 'GET', route: operation.path }, logger);
    const events = eventStream(answer as Observable<unknown>, call, closing, { report });
    return new Response(await toResponseBody(events, request.signal), { headers: EVENT_STREAM_HEADERS });
  };

  const refuse = (error: unknown, method: string, route?: string): Response => {
    const problem = reportProblem(error, { method, route }, logger);
    return new Response(JSON.stringify(problem), { status: problem.status, headers: headersOfProblem(problem, error) });
  };

  const answer = async (request: Request, method: string): Promise<Response> => {
    const [startedAt, [, whole = '', search = '']] = [performance.now(), PARTS.exec(request.url) ?? []];
    if (!`${whole}/`.startsWith(`${prefix}/`)) throw noSuchRoute(method);
    if (whole.includes('%')) checkEscapes(whole);
    const path = decodeURIComponent(whole.slice(prefix.length)) || '/';
    const [, rows, id] = ROW.exec(path) ?? [];
    const operation = routes.get(`${method} ${rows ? `${rows}{id}` : path}`);
    if (!operation && method === 'GET' && CONSOLE_PATHS.includes(path)) {
      const { body, ...head } = await consoleReply(path, whole);
      return new Response(body, head);
    }
    if (!operation) throw refusalOf(method, path, api.operations, app.definition);
    const isStream = operation.mediaType === EVENT_STREAM;
    if (isStream && request.method === 'HEAD') throw noSuchRoute(request.method);
    const query = parseQuery(search, undefined, undefined, { maxKeys: 0 });
    const response = await run(request, operation, { query, id }).catch((error) =>
      refuse(error, method, operation.path),
    );
    if (!isStream) metrics.recordRequest(operation.id, response.status, performance.now() - startedAt);
    return response;
  };

  return async (request) => {
    const isHead = request.method === 'HEAD';
    const response = await answer(request, isHead ? 'GET' : request.method).catch((error) =>
      refuse(error, request.method),
    );
    return isHead ? new Response(null, response) : response;
  };
}
