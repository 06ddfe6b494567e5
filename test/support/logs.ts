import { onTestFinished } from 'vitest';
import { LogServer, type LogServerOptions } from './log-server/log-server.js';

export interface LogUnderTest {
  readonly name: 'built-in' | 'eventstoredb';
  /** The `log` option of `createApp`, for a log without user events. Call it inside a test. */
  fresh(): Promise<string | undefined>;
}

const servers = new Map<string, LogServer>();

export const logs: readonly LogUnderTest[] = [
  { name: 'built-in', fresh: async () => undefined },
  { name: 'eventstoredb', fresh: async () => (await freshLogServer()).url },
];

/** An EventStoreDB test server in this process, stopped after the test. */
export async function freshLogServer(options?: LogServerOptions): Promise<LogServer> {
  const server = await LogServer.start(options);
  servers.set(server.url, server);
  onTestFinished(() => {
    server.stop();
    servers.delete(server.url);
  });
  return server;
}

/** The server behind a URL from `fresh`, with its `faults`, `counts` and `database`. */
export function logServerAt(url: string | undefined): LogServer {
  const server = servers.get(url ?? '');
  if (!server) throw new Error(`No test server runs at ${url}.`);
  return server;
}
