import { counted } from '../../text/wording.js';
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

export async function drop(terminal: Terminal, projection: string, options: CommonOptions): Promise<void> {
  const { generations } = await withApp(terminal, options, (app, signal) => app.drop(projection, { signal }));
  await terminal.show(
    { projection, generations },
    () => `Dropped ${counted(generations.length, 'generation')} of ${projection}.`,
  );
}
