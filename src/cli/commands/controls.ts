import { namesOf } from '../../schemas/check-options.js';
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
  const [{ generations }, isInConfig] = await withApp(terminal, options, async (app, signal) => {
    return [await app.drop(projection, { signal }), namesOf(app.definition.projections).includes(projection)] as const;
  });
  // Of a projection that is in use, it may have dropped a single index, and no whole generation.
  const dropped = isInConfig ? 'the unused tables' : counted(generations.length, 'generation');
  await terminal.show({ projection, generations }, () => `Dropped ${dropped} of ${projection}.`);
}
