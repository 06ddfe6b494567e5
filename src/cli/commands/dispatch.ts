import type { DispatchOptions } from '../../commands/dispatch-options.js';
import type { Metadata } from '../../log/event-log.js';
import { parseJson } from '../../values/parse-json.js';
import { readJson } from '../input/read-json.js';
import type { CommonOptions } from '../options.js';
import type { Terminal } from '../output/terminal.js';
import { withApp } from '../with-app.js';

interface Options extends CommonOptions, Omit<DispatchOptions, 'metadata'> {
  readonly metadata?: string;
}

export async function dispatch(terminal: Terminal, name: string, text: string, options: Options): Promise<void> {
  const { idempotencyKey, expectedRevision, correlationId, causationId, timeout } = options;
  const input = await readJson('The input', text, terminal.io);
  const metadata = options.metadata === undefined ? undefined : (parseJson('--metadata', options.metadata) as Metadata);
  const result = await withApp(
    terminal,
    options,
    (app, signal) =>
      app.dispatch(name, input, {
        metadata,
        idempotencyKey,
        expectedRevision,
        correlationId,
        causationId,
        timeout,
        signal,
      }),
    { create: true },
  );
  await terminal.show(
    result,
    () => `${result.stream} is at revision ${result.revision} (position ${result.position}).`,
  );
}
