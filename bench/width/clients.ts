import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

export interface Http {
  get<Answer>(route: string, query?: Record<string, string> | [string, string][]): Promise<Answer>;
  post<Answer>(route: string, body: object): Promise<Answer>;
}

/** Calls the routes under `url`, over the network unless a handler is given. */
export function httpClient(url: string, send: (request: Request) => Promise<Response> = fetch): Http {
  const call = async <Answer>(route: string, init?: RequestInit): Promise<Answer> => {
    const response = await send(new Request(url + route, init));
    if (!response.ok) throw new Error(`${route}: ${await response.text()}`);
    return (await response.json()) as Answer;
  };
  const headers = { 'content-type': 'application/json' };
  return {
    get: (route, query) => call(query ? `${route}?${new URLSearchParams(query)}` : route),
    post: (route, body) => call(route, { method: 'POST', headers, body: JSON.stringify(body) }),
  };
}

export interface Cli {
  answer<Answer>(...args: string[]): Promise<Answer>;
  /** For the commands that print a line for each item. */
  lines(...args: string[]): Promise<string[]>;
}

/** Runs the built command line with `--json`. Any exit code but 0 fails. */
export function cliClient(config: URL, store: string): Cli {
  const options = ['--json', '--config', fileURLToPath(config), '--store', store];
  const run = async (args: string[]): Promise<string> =>
    (await promisify(execFile)(process.execPath, [CLI, ...args, ...options], { maxBuffer: 2 ** 30 })).stdout;
  return {
    answer: async (...args) => JSON.parse(await run(args)),
    lines: async (...args) => (await run(args)).split('\n').filter(Boolean),
  };
}
