import { once } from 'node:events';
import { pino } from 'pino';
import type { AppDefinition } from '../../app/define-app.js';
import * as http from '../../http/index.js';
import type { CommonOptions } from '../options.js';
import { printableLines } from '../output/printable.js';
import type { Terminal } from '../output/terminal.js';
import { withApp } from '../with-app.js';

interface Options extends CommonOptions {
  readonly port?: number;
  readonly host: string;
  readonly token?: string;
  readonly logLevel: string;
  readonly admin?: boolean;
  readonly workers?: boolean;
}

export function serve(terminal: Terminal, options: Options): Promise<void> {
  return runUntilStopped(
    terminal,
    options,
    true,
    (url) => `Serving ${url} (the console is at /, the routes at /openapi.json)`,
  );
}

export function worker(terminal: Terminal, options: Options): Promise<void> {
  return runUntilStopped(
    terminal,
    options,
    false,
    (url, definition) => `${workOf(definition)}${url ? `, with health at ${url}/health/ready` : ''}`,
  );
}

function workOf({ projections, reactions }: AppDefinition): string {
  if (reactions.length === 0) return 'Projecting';
  return projections.length > 0 ? 'Projecting and reacting' : 'Reacting';
}

/** A signal lets requests, batches and handlers finish, and hands the leases over. */
function runUntilStopped(
  terminal: Terminal,
  options: Options,
  api: boolean,
  greeting: (url: string | undefined, definition: AppDefinition) => string,
): Promise<void> {
  const { port, host, token, admin, workers = true, logLevel } = options;
  const logger = pino({ level: logLevel }, { write: (line) => terminal.io.stderr.write(printableLines(line)) });
  return withApp(
    terminal,
    options,
    async (app, signal) => {
      const server = port === undefined ? undefined : await http.serve(app, { port, host, token, admin, api, logger });
      if (!server) http.logActivity(app, logger);
      // Neither a signal handler nor an idle worker need keep the process alive.
      const alive = setInterval(() => undefined, 3_600_000);
      try {
        await terminal.show(
          { url: server?.url ?? null },
          () => `${greeting(server?.url, app.definition)}. Ctrl-C stops it.`,
        );
        if (!signal.aborted) await once(signal, 'abort');
        logger.info('Stopping');
      } finally {
        clearInterval(alive);
        await server?.close();
      }
    },
    { workers, create: true, isServer: true },
  );
}
