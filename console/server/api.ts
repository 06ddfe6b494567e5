import type { Issue } from '../../src/errors.js';
import type { Problem } from '../../src/http/problem.js';
import { listOf } from '../../src/values/plain-data.js';

const TOKEN = 'indextable-token';

export type Parameters = Readonly<Record<string, string | readonly string[] | undefined>>;

/** One request. With a body, it is a POST. */
export interface Ask {
  readonly path: string;
  readonly query?: Parameters;
  readonly body?: unknown;
  readonly headers?: Readonly<Record<string, string>>;
  /** How long to wait. A browser has only six connections to a server, so a request must not hang for ever. */
  readonly patienceMs?: number;
}

export class ApiError extends Error {
  constructor(
    readonly code: Problem['code'] | 'no-answer',
    message: string,
    /** Whether the request may have taken effect all the same. */
    readonly isInDoubt = code === 'no-answer',
    readonly issues: readonly Issue[] = [],
  ) {
    super(message);
  }
}

/** The token lasts as long as the tab, and never enters a URL. */
export function setToken(token: string): void {
  sessionStorage.setItem(TOKEN, token);
}

export function hasToken(): boolean {
  return sessionStorage.getItem(TOKEN) !== null;
}

export function toSearch(parameters: Parameters): string {
  const pairs = Object.entries(parameters).flatMap(([name, all = []]) => [all].flat().map((value) => [name, value]));
  return pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : '';
}

/** Paths are relative, so the console works under any prefix. It fails only with an `ApiError`. */
export async function send<Answer>(ask: Ask, unwanted?: AbortSignal): Promise<Answer> {
  const { path, query = {}, body, headers, patienceMs } = ask;
  const signal = AbortSignal.any([...listOf(unwanted), ...listOf(patienceMs).map((ms) => AbortSignal.timeout(ms))]);
  const all = new Headers(headers);
  if (hasToken()) all.set('authorization', `Bearer ${sessionStorage.getItem(TOKEN)}`);
  if (body !== undefined) all.set('content-type', 'application/json');
  const init = { method: body === undefined ? 'GET' : 'POST', body: JSON.stringify(body), headers: all, signal };
  const response = await fetch(path + toSearch(query), { ...init, cache: 'no-store' }).catch(() => {
    throw new ApiError('no-answer', 'The server does not answer');
  });
  const answer: unknown = await response.json().catch(() => undefined);
  if (response.ok && answer !== undefined) return answer as Answer;
  if (response.ok) throw new ApiError('no-answer', "The server's answer was cut short");
  // A proxy or a host's own hook may refuse with any body.
  const { code = 'no-answer', detail = `HTTP status ${response.status}`, issues } = (answer ?? {}) as Partial<Problem>;
  // A browser sends a request again by itself when it loses the reply, so even a 503 may follow a success.
  throw new ApiError(response.status === 401 ? 'unauthorized' : code, detail, response.status > 500, issues);
}
