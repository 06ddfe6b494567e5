import type { DispatchOptions } from '../../commands/dispatch-options.js';
import { IndexTableError } from '../../errors.js';
import type { Metadata } from '../../log/event-log.js';
import { parseJson } from '../../values/parse-json.js';
import { LINE_CHARACTERS, readLines } from '../input/read-lines.js';
import type { CommonOptions } from '../options.js';
import type { Terminal } from '../output/terminal.js';
import { withApp } from '../with-app.js';

interface Options extends CommonOptions, Omit<DispatchOptions, 'metadata'> {
  readonly metadata?: string;
}

export async function dispatch(terminal: Terminal, name: string, text: string, options: Options): Promise<void> {
  const { idempotencyKey, expectedRevision, correlationId, causationId, timeout } = options;
  const input = parseJson('The input', text === '-' ? await readAll(terminal.io.stdin) : text);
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

async function readAll(stdin: AsyncIterable<Buffer>): Promise<string> {
  let all = '';
  for await (const { text } of readLines(stdin)) {
    if ((all += `${text}\n`).length > LINE_CHARACTERS) {
      throw new IndexTableError('too-large', `The input is longer than ${LINE_CHARACTERS} characters`);
    }
  }
  return all;
}
