import { STATUS_CODES } from 'node:http';
import { IndexTableError, withoutCredentials, type ErrorCode, type ErrorDetails, type Issue } from '../errors.js';
import type { Logger } from './log-activity.js';

export const PROBLEM_TYPE = 'application/problem+json; charset=utf-8';
const LONGEST_DETAIL = 2_000;

export type ProblemCode = ErrorCode | 'unauthorized' | 'forbidden' | 'internal';

/** The body of every error, after RFC 9457. */
export interface Problem {
  readonly title: string;
  readonly status: number;
  readonly code: ProblemCode;
  readonly detail: string;
  readonly details?: ErrorDetails;
  readonly issues?: readonly Issue[];
}

export const STATUS_OF: Readonly<Record<ProblemCode, number>> = {
  'invalid-input': 400,
  unauthorized: 401,
  forbidden: 403,
  'not-found': 404,
  'duplicate-key': 409,
  'revision-conflict': 409,
  parked: 409,
  aborted: 409,
  'stream-deleted': 410,
  'too-large': 413,
  rejected: 422,
  'idempotency-conflict': 422,
  'invalid-definition': 500,
  'invalid-setup': 500,
  'invalid-event': 500,
  'handler-failed': 500,
  internal: 500,
  overloaded: 503,
  'not-ready': 503,
  halted: 503,
  'log-mismatch': 503,
  unavailable: 503,
  closed: 503,
  timeout: 504,
  'outcome-unknown': 504,
};

const CODE_OF: Readonly<Record<number, ProblemCode>> = {
  401: 'unauthorized',
  403: 'forbidden',
  404: 'not-found',
  408: 'timeout',
  413: 'too-large',
  429: 'overloaded',
  431: 'too-large',
};

/** A refusal that only HTTP has. Fastify's errors, and those of users' hooks, have the same shape. */
export class Refusal extends Error {
  constructor(
    readonly statusCode: number,
    message: string,
    readonly headers: Readonly<Record<string, string>> = {},
  ) {
    super(message);
  }
}

/** A failure in the app's own code whose message the caller may have, as an admin can read the events anyway. */
export class Disclosed extends IndexTableError {
  constructor(cause: IndexTableError) {
    super(cause.code, cause.message, { cause, details: cause.details });
  }
}

export function problemOf(error: unknown): Problem {
  if (error instanceof Disclosed) {
    return { ...problem(500, error.code, ''), detail: cut(withoutCredentials(error.message)), details: error.details };
  }
  if (error instanceof IndexTableError) {
    const details = Object.keys(error.details).length > 0 ? error.details : undefined;
    const issues = error.issues?.map(({ path, message }) => ({ path: path.map(cut), message: cut(message) }));
    return problem(STATUS_OF[error.code], error.code, error.message, { details, issues });
  }
  const { statusCode = 500, message = '' } = (error ?? {}) as Partial<Refusal>;
  const isRefusal = statusCode >= 400 && statusCode < 500;
  return isRefusal
    ? problem(statusCode, CODE_OF[statusCode] ?? 'invalid-input', message)
    : problem(500, 'internal', '');
}

/** Like `problemOf`, but logs what a 500 keeps from the caller. */
export function reportProblem(error: unknown, where: { method: string; route?: string }, logger: Logger): Problem {
  const body = problemOf(error);
  if (body.status !== 500) return body;
  const { stack, cause } = (error ?? {}) as Partial<Error>;
  const trace = [stack ?? String(error), ...(cause instanceof Error ? [cause.stack] : [])].join('\nCaused by: ');
  logger.error({ ...where, code: body.code, stack: withoutCredentials(trace) }, 'A request failed');
  return body;
}

export function headersOfProblem({ status }: Problem, error: unknown): Record<string, string> {
  const own = error instanceof Refusal ? error.headers : {};
  return { 'content-type': PROBLEM_TYPE, ...(status === 503 && { 'retry-after': '1' }), ...own };
}

function problem(
  status: number,
  code: ProblemCode,
  message: string,
  more?: Pick<Problem, 'details' | 'issues'>,
): Problem {
  const title = STATUS_CODES[status] ?? 'Error';
  // What the server's own code threw may hold anything, so only the log gets it.
  if (status === 500) return { title, status, code, detail: "The request failed. The server's log has the cause" };
  return { title, status, code, detail: cut(status > 500 ? withoutCredentials(message) : message), ...more };
}

function cut(text: string): string {
  return text.slice(0, LONGEST_DETAIL);
}
