import type { App } from '../../app/app.js';
import type { PendingTimer } from '../../reactions/pending-timers.js';
import { counted } from '../../text/wording.js';
import type { CommonOptions } from '../options.js';
import { showEach } from '../output/list.js';
import { brief, table } from '../output/table.js';
import type { Terminal } from '../output/terminal.js';
import { withApp } from '../with-app.js';

export async function timers(terminal: Terminal, name: string, options: CommonOptions): Promise<void> {
  const count = await withApp(terminal, options, (app, signal) =>
    showEach(terminal, allOf(app, name), tableOf, signal),
  );
  terminal.note(`${counted(count, 'timer is', 'timers are')} pending.`);
}

async function* allOf(app: App, name: string): AsyncGenerator<PendingTimer> {
  for (let cursor: string | null | undefined; cursor !== null;) {
    const page = await app.timers(name, { cursor });
    yield* page.items;
    cursor = page.cursor;
  }
}

function tableOf(all: readonly PendingTimer[]): string {
  const rows = all.map(({ at, command, stream, source }) => [at, command, brief(stream ?? ''), brief(source ?? '')]);
  return table(['due', 'command', 'for', 'set by'], rows);
}
