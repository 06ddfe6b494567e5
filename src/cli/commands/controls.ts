import type { CommonOptions } from '../options.js';
import type { Terminal } from '../output/terminal.js';
import { withApp } from '../with-app.js';

export async function pause(terminal: Terminal, projection: string, options: CommonOptions): Promise<void> {
  await withApp(terminal, options, (app) => app.pause(projection));
  await terminal.show(
    { projection, paused: true },
    () => `Paused ${projection}, until "indextable resume ${projection}".`,
  );
}

export async function resume(terminal: Terminal, projection: string, options: CommonOptions): Promise<void> {
  await withApp(terminal, options, (app) => app.resume(projection));
  await terminal.show({ projection, paused: false }, () => `Resumed ${projection}.`);
}
