import type { FastifyReply, FastifyRequest } from 'fastify';
import type { App } from '../app/app.js';
import { IndexTableError } from '../errors.js';
import { unknownName } from '../schemas/check-options.js';
import type { JsonSchema } from '../schemas/json-schema.js';
import { fieldOf, listOf } from '../values/plain-data.js';
import type { Logger } from './log-activity.js';
import type { Metrics } from './metrics.js';
import type { Schemas } from './schemas.js';

export type Parameters = Readonly<Record<string, JsonSchema>>;

/** One route: what Fastify runs, and what the OpenAPI document says of it. */
export interface Operation {
  readonly id: string;
  readonly method: 'GET' | 'POST';
  /** It may end in `{id}`. */
  readonly path: string;
  readonly summary: string;
  readonly query?: Parameters;
  /** Those of `query` that may not be left out. */
  readonly required?: readonly string[];
  readonly headers?: Parameters;
  readonly body?: JsonSchema;
  readonly answer: JsonSchema;
  /** Of the answer, unless that is JSON. */
  readonly mediaType?: string;
  /** `open` routes tell nothing of the data, and so need no token. */
  readonly access?: 'open' | 'admin';
  readonly handle: (request: FastifyRequest, reply: FastifyReply) => unknown;
}

/** What operations are made from. */
export interface Context {
  readonly app: App;
  readonly admin: boolean;
  readonly schemas: Schemas;
  readonly metrics: Metrics;
  readonly logger: Logger | undefined;
  /** Aborts when the server starts to close. */
  readonly closing: AbortSignal;
}

/** Leaves the query with known names only, each with text or, where its schema is an array, a list of texts. */
export function checkParameters(request: FastifyRequest, expected: Parameters, required: readonly string[]): void {
  const query = request.query as Record<string, unknown>;
  if (request.url.includes('%')) checkEscapes(request.url);
  for (const name in query) {
    const schema = fieldOf(expected, name);
    if (!schema) throw unknownName('The URL', 'parameter', name, Object.keys(expected), 'invalid-input');
    const value = query[name];
    const repeats = schema.type === 'array';
    if (repeats) query[name] = listOf(value);
    // A server with its own query parser may give objects.
    if (typeof value === 'string' || (repeats && listOf(value).every((each) => typeof each === 'string'))) continue;
    throw new IndexTableError('invalid-input', `The parameter "${name}" must be ${repeats ? 'text' : 'one text'}`);
  }
  for (const name of required) {
    if (query[name] === undefined) throw new IndexTableError('invalid-input', `The parameter "${name}" is missing`);
  }
}

/** The query parser leaves a bad escape as it is, and the lookup would silently find nothing. */
function checkEscapes(url: string): void {
  try {
    decodeURIComponent(url);
  } catch {
    throw new IndexTableError('invalid-input', 'The URL must be percent-encoded UTF-8, with a percent sign as %25');
  }
}

/** Aborts once nobody waits for the reply any more. */
export function whileConnected(reply: FastifyReply): AbortSignal {
  const controller = new AbortController();
  reply.raw.once('close', () => reply.raw.writableFinished || controller.abort());
  return controller.signal;
}

/** For long work: it also aborts when the server starts to close. */
export function untilUnwanted({ closing }: Context, reply: FastifyReply): AbortSignal {
  return AbortSignal.any([closing, whileConnected(reply)]);
}
