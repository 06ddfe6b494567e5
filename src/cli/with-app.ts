import type { App } from '../app/app.js';
import type { AppOptions } from '../app/app-options.js';
import { createAppOn } from '../app/create-app.js';
import { messageOf } from '../errors.js';
import { namesOf } from '../schemas/check-options.js';
import { loadConfig, type Config } from './load-config.js';
import type { CommonOptions } from './options.js';
import type { Terminal } from './output/terminal.js';

export interface Opening extends Pick<AppOptions, 'workers' | 'create'> {
  /** In place of the file's, where the command has already loaded it. */
  readonly config?: Config;
  /** Only a command that keeps running starts reactions. */
  readonly isServer?: boolean;
}

/** Opens the app for the length of one command. By default it creates no store and runs no workers. */
export async function withApp<Result>(
  terminal: Terminal,
  options: CommonOptions,
  work: (app: App, signal: AbortSignal) => Promise<Result>,
  { config, workers = false, create = false, isServer = false }: Opening = {},
): Promise<Result> {
  const { definition, services } = config ?? (await loadConfig(options.config));
  // A variable that is set to nothing counts as not set.
  const places = { store: options.store || undefined, log: options.log || undefined };
  const app = (await createAppOn({ isOneShot: !isServer }, definition, {
    ...places,
    services,
    workers,
    create,
  })) as App;
  try {
    return await work(app, terminal.io.interruption());
  } finally {
    // The command's own outcome stands: a script must not repeat one that has taken effect.
    await app.close().catch((error: unknown) => terminal.warn(messageOf(error)));
  }
}

export function kindOf(app: App, name: string): 'projection' | 'reaction' {
  return namesOf(app.definition.reactions).includes(name) ? 'reaction' : 'projection';
}

/** The named projections or, without names, all of them. */
export function namesOr(app: App, names: readonly string[]): readonly string[] {
  return names.length > 0 ? names : namesOf(app.definition.projections);
}
