import type { App } from '../app/app.js';
import { IndexTableError } from '../errors.js';
import type { Metadata } from '../log/event-log.js';
import { unknownName } from '../schemas/check-options.js';
import type { JsonSchema } from '../schemas/json-schema.js';
import { fieldOf, listOf, type Scalar } from '../values/plain-data.js';
import type { Metrics } from './metrics.js';
import type { Schemas } from './schemas.js';

export type Parameters = Readonly<Record<string, JsonSchema>>;

/** Who makes a call, as the server's own code has found. */
export interface Caller {
  /** Idempotency keys are this user's own. Without one, they are refused. */
  readonly user?: string;
  /** Stored with a command's events. No header can replace it. */
  readonly metadata?: Metadata;
}

/** One request, whichever server took it. */
export interface Call {
  readonly url: string;
  readonly query: Record<string, unknown>;
  /** What stands for `{id}` in the path. */
  readonly id?: string;
  readonly body: unknown;
  /** Left out where the server trusts every caller alike. */
  readonly caller?: Caller;
  header(name: Lowercase<string>): string | undefined;
  /** Aborts once nobody waits for the reply any more. */
  whileConnected(): AbortSignal;
}

/** What a call is about. */
export interface Subject {
  /** A command's input as its schema gives it, or the body of an admin's request. */
  readonly input?: unknown;
  /** Of a command's aggregate, or of the row that is asked for. */
  readonly id?: string;
  /** Of a lookup: its value or, where the key has several parts, an array of those that were given. */
  readonly key?: Scalar | readonly Scalar[];
}

/** One route: what a server runs, and what the OpenAPI document says of it. */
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
  /** Left out for what only an operator needs. */
  readonly kind?: 'command' | 'query';
  readonly subjectOf?: (call: Call) => Subject | Promise<Subject>;
  /** Gives the answer or, for server-sent events, an observable of them. */
  readonly handle: (call: Call) => unknown;
}

/** What operations are made from. */
export interface Context {
  readonly app: App;
  readonly admin: boolean;
  readonly schemas: Schemas;
  readonly metrics: Metrics;
  /** Aborts when the server starts to close. */
  readonly closing: AbortSignal;
}

/** Leaves the query with known names only, each with text or, where its schema is an array, a list of texts. */
export function checkParameters({ url, query }: Call, expected: Parameters, required: readonly string[]): void {
  if (url.includes('%')) checkEscapes(url);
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
export function checkEscapes(url: string): void {
  try {
    decodeURIComponent(url);
  } catch {
    throw new IndexTableError('invalid-input', 'The URL must be percent-encoded UTF-8, with a percent sign as %25');
  }
}

/** For long work: it also aborts when the server starts to close. */
export function untilUnwanted({ closing }: Context, call: Call): AbortSignal {
  return AbortSignal.any([closing, call.whileConnected()]);
}
