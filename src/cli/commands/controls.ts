import { namesOf } from '../../schemas/check-options.js';
import { counted } from '../../text/wording.js';
import type { CommonOptions } from '../options.js';
import { printable } from '../output/printable.js';
import type { Terminal } from '../output/terminal.js';
import { kindOf, withApp } from '../with-app.js';

export async function pause(terminal: Terminal, name: string, options: CommonOptions): Promise<void> {
  const kind = await withApp(terminal, options, (app) => app.pause(name).then(() => kindOf(app, name)));
  await terminal.show({ [kind]: name, paused: true }, () => `Paused ${name}, until "indextable resume ${name}".`);
}

export async function resume(terminal: Terminal, name: string, options: CommonOptions): Promise<void> {
  const kind = await withApp(terminal, options, (app) => app.resume(name).then(() => kindOf(app, name)));
  await terminal.show({ [kind]: name, paused: false }, () => `Resumed ${name}.`);
}

export async function drop(terminal: Terminal, name: string, options: CommonOptions): Promise<void> {
  const [{ generations, types }, isInConfig] = await withApp(terminal, options, async (app, signal) => {
    const { projections, reactions } = app.definition;
    const dropped = await app.drop(name, { signal });
    return [dropped, namesOf(dropped.types ? reactions : projections).includes(name)] as const;
  });
  if (types) return terminal.show({ reaction: name, types }, () => droppedReaction(name, types, isInConfig));
  // Of a projection that is in use, it may have dropped a single index, and no whole generation.
  const dropped = isInConfig ? 'the unused tables' : counted(generations.length, 'generation');
  await terminal.show({ projection: name, generations }, () => `Dropped ${dropped} of ${name}.`);
}

function droppedReaction(name: string, types: readonly string[], isInConfig: boolean): string {
  if (!isInConfig) return `Dropped the reaction ${name}, with its unfinished events and its timers.`;
  // Without a type, it has given up only timers.
  const events = types.length > 0 ? `its ${printable(types.join(', '))} events, and any due timers` : 'its due timers';
  return `Dropped the work of ${name} that no code is left for: ${events} whose command is gone.`;
}
