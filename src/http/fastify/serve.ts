import { maxHeaderSize } from 'node:http';
import { isIPv6, type AddressInfo, type Socket } from 'node:net';
import Fastify from 'fastify';
import { z } from 'zod';
import type { App } from '../../app/app.js';
import { IndexTableError, messageOf } from '../../errors.js';
import { aBoolean, aFunction, aText, aWholeNumber, checkOptions, optionsOf } from '../../schemas/check-options.js';
import { drainer } from './drain.js';
import { guard, isLoopback } from './guard.js';
import { logActivity, type Logger } from '../log-activity.js';
import { PROBLEM_TYPE, problemOf, Refusal } from '../problem.js';
import { problemSender } from './problems.js';
import { routes, type RoutesOptions } from './routes.js';
import { noSuchRoute } from '../unknown-route.js';

/** A client has this long to send its whole request. */
const REQUEST_MS = 30_000;

export interface ServeOptions extends Omit<RoutesOptions, 'app'> {
  /** The default is 127.0.0.1. Any address but loopback needs a token. */
  readonly host?: string;
  /** The default is 3000, and 0 takes any free port. */
  readonly port?: number;
  /** What clients must send as `Authorization: Bearer <token>`. */
  readonly token?: string;
  /** A pino logger, for what the app does and for requests that fail. Without one, nothing is printed. */
  readonly logger?: Logger;
}

export interface Server {
  readonly url: string;
  /** Ends live queries and lets other requests finish, for up to ten seconds. It leaves the app open. */
  close(): Promise<void>;
}

const expected = optionsOf({
  host: aText.regex(/^\S+$/).optional().describe('a host name or an address'),
  port: aWholeNumber(0, 65_535).optional(),
  token: aText
    .regex(/^[!-~]+$/)
    .optional()
    .describe('one or more ASCII letters, digits or signs, without spaces'),
  admin: aBoolean.optional(),
  api: aBoolean.optional(),
  logger: z.object({ warn: aFunction }).optional().describe('a pino logger'),
});

/** Serves an app's routes and console. */
export async function serve(app: App<unknown>, options: ServeOptions = {}): Promise<Server> {
  checkOptions('serve', options, expected, 'invalid-setup');
  const { host = '127.0.0.1', port = 3000, token, admin, api, logger } = options;
  if (token === undefined && !isLoopback(host)) {
    const message = `Other machines could reach ${JSON.stringify(host)}, so listening there needs a token`;
    throw new IndexTableError('invalid-setup', message);
  }

  const sendProblem = problemSender(logger);
  // Given the logger, Fastify would make a child of it and write two lines for every request.
  const fastify = Fastify({
    requestTimeout: REQUEST_MS,
    return503OnClosing: false,
    frameworkErrors: sendProblem,
    clientErrorHandler: refuseMalformed,
  });
  const close = drainer(fastify);
  fastify.addHook('onRequest', guard(token));
  fastify.setErrorHandler(sendProblem);
  fastify.setNotFoundHandler((request, reply) => sendProblem(noSuchRoute(request.method), request, reply));
  if (logger) fastify.addHook('onClose', logActivity(app, logger));
  await fastify.register(routes, { app, admin, api, logger });

  try {
    // For the name, Fastify would open a second server.
    await fastify.listen({ host: host === 'localhost' ? '127.0.0.1' : host, port });
  } catch (cause) {
    await close();
    const isTaken = (cause as NodeJS.ErrnoException).code === 'EADDRINUSE';
    const reason = isTaken ? 'another program uses that port. Choose another' : messageOf(cause);
    throw new IndexTableError('invalid-setup', `Cannot listen on ${host}, port ${port}: ${reason}`, { cause });
  }
  const bound = fastify.server.address() as AddressInfo;
  return { url: `http://${isIPv6(host) ? `[${host}]` : host}:${bound.port}`, close };
}

/** Answers what Node's parser refuses, for which there is no request or reply. */
function refuseMalformed({ code }: { code: string }, socket: Socket): void {
  const refusals: Record<string, Refusal> = {
    HPE_HEADER_OVERFLOW: new Refusal(431, `The URL and headers may have at most ${maxHeaderSize} bytes`),
    ERR_HTTP_REQUEST_TIMEOUT: new Refusal(408, `The request did not arrive within ${REQUEST_MS} ms`),
  };
  const problem = problemOf(refusals[code] ?? new Refusal(400, 'The request is not valid HTTP'));
  const body = JSON.stringify(problem);
  const head = `HTTP/1.1 ${problem.status} ${problem.title}\r\nConnection: close\r\nContent-Type: ${PROBLEM_TYPE}`;
  if (socket.writable) socket.write(`${head}\r\nContent-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
  socket.destroy();
}
