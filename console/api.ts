import type { Problem } from '../src/http/problem.js';

const TOKEN = 'indextable-token';

export type Query = Readonly<Record<string, string | readonly string[] | undefined>>;

export class ApiError extends Error {
  constructor(
    readonly code: Problem['code'] | 'no-answer',
    message: string,
  ) {
    super(message);
  }
}

/** The token lasts as long as the tab, and never enters a URL. */
export function setToken(token: string): void {
  sessionStorage.setItem(TOKEN, token);
}

function hasToken(): boolean {
  return sessionStorage.getItem(TOKEN) !== null;
}

export function get<Answer>(path: string, query: Query = {}, signal?: AbortSignal): Promise<Answer> {
  const pairs = Object.entries(query).flatMap(([name, values = []]) => [values].flat().map((value) => [name, value]));
  return call(pairs.length > 0 ? `${path}?${new URLSearchParams(pairs)}` : path, { signal });
}

export function post<Answer>(path: string, body: unknown = {}, headers: Record<string, string> = {}): Promise<Answer> {
  const json = { ...headers, 'content-type': 'application/json' };
  return call(path, { method: 'POST', body: JSON.stringify(body), headers: json });
}

/** Paths are relative, so the console works under any prefix. */
async function call<Answer>(path: string, init: RequestInit): Promise<Answer> {
  const headers = new Headers(init.headers);
  if (hasToken()) headers.set('authorization', `Bearer ${sessionStorage.getItem(TOKEN)}`);
  const response = await fetch(path, { ...init, headers }).catch(() => {
    throw new ApiError('no-answer', 'The server does not answer');
  });
  if (response.ok) return response.json();
  // A proxy or a host's own hook may refuse with any body.
  const { code, detail }: Partial<Problem> = await response.json().catch(() => ({}));
  throw new ApiError(
    response.status === 401 ? 'unauthorized' : (code ?? 'no-answer'),
    detail ?? `HTTP status ${response.status}`,
  );
}
