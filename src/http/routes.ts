import { setMaxListeners } from 'node:events';
import type { FastifyInstance, FastifyPluginCallback } from 'fastify';
import type { App } from '../app/app.js';
import { IndexTableError } from '../errors.js';
import { limits } from '../limits.js';
import { serveConsole } from './console-files.js';
import { acceptOnlyJson, checkBrowserSentJson, withBodyLimit } from './json-body.js';
import type { Logger } from './log-activity.js';
import { Metrics } from './metrics.js';
import { openApiOperation } from './openapi.js';
import { checkParameters, type Context, type Operation } from './operation.js';
import { commandOperations } from './operations/commands.js';
import { controlOperations } from './operations/controls.js';
import { definitionOperations } from './operations/definitions.js';
import { dropOperation } from './operations/drop.js';
import { erasureOperations } from './operations/erasure.js';
import { historyOperations } from './operations/history.js';
import { lookupOperations } from './operations/lookups.js';
import { reactionOperations } from './operations/reactions.js';
import { signalOperations } from './operations/signals.js';
import { problemSender, Refusal } from './problem.js';
import { Schemas } from './schemas.js';
import { methodOf, noSuchRoute, unknownNameIn } from './unknown-route.js';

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
  const { app, admin, api = true, logger } = options;
  if (!app?.definition) return done(new IndexTableError('invalid-setup', '"app" must be what createApp gives'));
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const metrics = new Metrics(app.definition);
  const recording = app.activity.subscribe((activity) => metrics.record(activity));
  fastify.addHook('preClose', (closed) => {
    closing.abort(new IndexTableError('closed', 'The server is closing'));
    recording.unsubscribe();
    closed();
  });
  const sendProblem = problemSender(logger);
  fastify.setErrorHandler((error, request, reply) => sendProblem(withBodyLimit(error), request, reply));
  acceptOnlyJson(fastify);

  const context = {
    app: app as App,
    admin: admin === true,
    metrics,
    logger,
    schemas: new Schemas(),
    closing: closing.signal,
  };
  const operations = [...(api ? apiOperations(context) : []), ...signalOperations(context)];
  const offered = operations.filter(({ access }) => context.admin || access !== 'admin');
  for (const operation of [...operations, openApiOperation(offered, context.schemas)]) add(fastify, operation, context);
  if (api) {
    explainUnknownRoutes(fastify, operations, context);
    serveConsole(fastify);
  }
  done();
};

function apiOperations(context: Context): Operation[] {
  const { projections, reactions } = context.app.definition;
  const ofProjections = projections.flatMap((projection) => [
    ...lookupOperations(context, projection),
    ...controlOperations(context, projection),
  ]);
  return [
    ...commandOperations(context),
    ...ofProjections,
    ...reactions.flatMap((reaction) => reactionOperations(context, reaction)),
    ...historyOperations(context),
    dropOperation(context),
    ...erasureOperations(context),
    ...definitionOperations(context),
  ];
}

function add(fastify: FastifyInstance, operation: Operation, { admin, metrics }: Context): void {
  const { id, method, path, access, query = {}, required = [], mediaType, handle } = operation;
  const isStream = mediaType === 'text/event-stream';
  // Probes and scrapers add parameters of their own. Elsewhere a misspelt one would silently change the answer.
  const isStrict = method === 'POST' || operation.query !== undefined;
  fastify.route({
    method,
    // Unlike a parameter, a wildcard is not cut off at the server's `maxParamLength`.
    url: path.replace('{id}', '*'),
    config: { operation: id, access },
    bodyLimit: limits.bodyBytes,
    exposeHeadRoute: !isStream,
    handler(request, reply) {
      if (access === 'admin' && !admin) throw new Refusal(403, 'This route needs a server started with --admin');
      if (method === 'POST') checkBrowserSentJson(request);
      if (isStrict) checkParameters(request, query, required);
      return handle(request, reply);
    },
    onResponse(_, reply, next) {
      if (!isStream) metrics.recordRequest(id, reply.statusCode, reply.elapsedTime);
      next();
    },
  });
}

/** A not-found handler would take over that of a server which registers the routes without a prefix. */
function explainUnknownRoutes(fastify: FastifyInstance, operations: readonly Operation[], { app }: Context): void {
  for (const area of ['/commands/', '/aggregates/', '/projections/', '/reactions/']) {
    fastify.route<{ Params: { '*': string } }>({
      method: ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'],
      url: `${area}*`,
      bodyLimit: limits.bodyBytes,
      handler(request, reply) {
        const path = area + request.params['*'];
        const allowed = methodOf(path, operations);
        if (!allowed || allowed === request.method) throw unknownNameIn(path, app.definition) ?? noSuchRoute(request);
        reply.header('allow', allowed);
        throw new Refusal(405, `This route takes ${allowed}`);
      },
    });
  }
}
