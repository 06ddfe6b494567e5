import type { FastifyInstance, FastifyPluginCallback, FastifyReply, FastifyRequest } from 'fastify';
import type { Observable } from 'rxjs';
import type { App } from '../../app/app.js';
import { limits } from '../../limits.js';
import { Api } from '../api.js';
import { CONSOLE_PATHS, consoleReply } from '../console-files.js';
import { EVENT_STREAM, EVENT_STREAM_HEADERS, eventStream } from '../event-stream.js';
import type { Logger } from '../log-activity.js';
import { METRICS_TYPE } from '../metrics.js';
import type { Call, Operation } from '../operation.js';
import { AREAS, refusalOf } from '../unknown-route.js';
import { acceptOnlyJson, bodyIfRead, withBodyLimit } from './bodies.js';
import { problemSender, reporterFor } from './problems.js';

export interface RoutesOptions {
  readonly app: App<unknown>;
  /** Allows rebuild, verify, advise, pause, resume, drop, erase, redact, retrying or discarding parked events, and history. */
  readonly admin?: boolean;
  /** `false` leaves only the status, health and metrics: for a process that only runs workers. */
  readonly api?: boolean;
  /** Gets the cause of each 500. The default is the request's logger. */
  readonly logger?: Logger;
}

declare module 'fastify' {
  interface FastifyContextConfig {
    /** On indextable's routes: the OpenAPI operation's id, such as `dispatch.RegisterUser` or `users.byEmail.list`. */
    readonly operation?: string;
    /** On indextable's routes: `open` for health and the console's files, `admin` for what needs `admin`. */
    readonly access?: 'open' | 'admin';
  }
}

/** Every route, as a Fastify plugin. It checks no token: that is for the hooks of the server that registers it. */
export const routes: FastifyPluginCallback<RoutesOptions> = (fastify, options, done) => {
  const { app, admin, api: isWhole = true, logger } = options;
  let api: Api;
  try {
    api = new Api(app, admin === true, isWhole);
  } catch (error) {
    return done(error as Error);
  }
  fastify.addHook('preClose', (closed) => (api.close(), closed()));
  const sendProblem = problemSender(logger);
  fastify.setErrorHandler((error, request, reply) => sendProblem(withBodyLimit(error), request, reply));
  fastify.addHook('preParsing', ({ raw }, _reply, payload, next) =>
    next(null, (payload === raw && bodyIfRead(raw)) || payload),
  );
  acceptOnlyJson(fastify);
  for (const operation of api.operations) add(fastify, api, operation, logger);
  if (isWhole) {
    explainUnknownRoutes(fastify, api);
    serveConsole(fastify);
  }
  done();
};

function add(fastify: FastifyInstance, api: Api, operation: Operation, logger?: Logger): void {
  const { id, method, path, access, mediaType, handle } = operation;
  const { metrics, closing } = api.context;
  const isStream = mediaType === EVENT_STREAM;
  fastify.route({
    method,
    // Unlike a parameter, a wildcard is not cut off at the server's `maxParamLength`.
    url: path.replace('{id}', '*'),
    config: { operation: id, access },
    bodyLimit: limits.bodyBytes,
    exposeHeadRoute: !isStream,
    handler(request, reply) {
      const call = callOf(request, reply);
      api.check(operation, call);
      const answer = handle(call);
      if (!isStream) return mediaType ? (reply.type(METRICS_TYPE), answer) : answer;
      // A reader that has stopped would never take the end.
      const cutOffIfStuck = (): boolean => reply.raw.writableNeedDrain && !!reply.raw.destroy();
      const reader = { report: reporterFor(request, logger), cutOffIfStuck };
      const stream = eventStream(answer as Observable<unknown>, call, closing, reader);
      // Otherwise a closing server would wait for the idle connection that the stream leaves behind.
      if (request.raw.httpVersionMajor === 1) reply.header('connection', 'close');
      reply.headers(EVENT_STREAM_HEADERS);
      return stream;
    },
    onResponse(_, reply, next) {
      if (!isStream) metrics.recordRequest(id, reply.statusCode, reply.elapsedTime);
      next();
    },
  });
}

function callOf({ url, query, params, body, headers }: FastifyRequest, { raw }: FastifyReply): Call {
  return {
    url,
    body,
    query: query as Call['query'],
    id: (params as { '*'?: string })['*'],
    header: (name) => headers[name] as string | undefined,
    whileConnected() {
      const controller = new AbortController();
      raw.once('close', () => raw.writableFinished || controller.abort());
      return controller.signal;
    },
  };
}

/** A not-found handler would take over that of a server which registers the routes without a prefix. */
function explainUnknownRoutes(fastify: FastifyInstance, { operations, context }: Api): void {
  for (const area of AREAS) {
    fastify.route<{ Params: { '*': string } }>({
      method: ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'],
      url: `${area}*`,
      bodyLimit: limits.bodyBytes,
      handler({ method, params }) {
        throw refusalOf(method, area + params['*'], operations, context.app.definition);
      },
    });
  }
}

function serveConsole(fastify: FastifyInstance): void {
  for (const path of CONSOLE_PATHS) {
    fastify.get(path, { config: { access: 'open' } }, async (request, reply) => {
      const { status, headers, body } = await consoleReply(path, request.url);
      return reply.code(status).headers(headers).send(body);
    });
  }
}
