import { randomUUID } from 'node:crypto';
import { Subject } from 'rxjs';
import type { Activity } from '../activity.js';
import { IndexTableError } from '../errors.js';
import { App } from './app.js';
import { checkAppOptions, type AppOptions } from './app-options.js';
import { defineApp, type AppDefinition } from './define-app.js';
import { start } from './lifecycle.js';
import { Listener } from './listener.js';
import { openLog, openStore } from './open-adapters.js';
import { wire } from './wiring.js';

/** The options must hold `services` if any command asks for them. */
type OptionsArgument<Services> = unknown extends Services
  ? [options?: AppOptions]
  : [options: AppOptions<Services> & { readonly services: Services }];

/** Opens the store and the log and, unless told otherwise, starts the workers. */
export async function createApp<Commands, Services>(
  config: AppDefinition<Commands, Services>,
  ...[options = {}]: NoInfer<OptionsArgument<Services>>
): Promise<App<Commands>> {
  const definition = defineApp(config as Omit<AppDefinition, '~types'>);
  checkAppOptions(options);
  const inline = definition.projections.find((projection) => projection.inline);
  if (inline && options.log !== undefined) {
    const reason = 'no transaction spans EventStoreDB and the store. Use "waitFor", or the built-in log';
    throw new IndexTableError('invalid-setup', `Projection "${inline.name}" cannot be inline: ${reason}`);
  }

  const processId = randomUUID();
  const activity = new Subject<Activity>();
  const listener = options.onActivity && new Listener(options.onActivity);
  if (listener) activity.subscribe(listener.hear);
  const store = await openStore(options.store, { processId, create: options.create });
  const log = await openLog(options.log, store).catch(async (error: unknown) => {
    await store.close();
    throw error;
  });
  const parts = wire(definition, options, { processId, store, log, report: (each) => activity.next(each) });
  const app = new App<Commands>(definition, parts, activity.asObservable(), listener);
  await start(parts, definition, options).catch(async (error: unknown) => {
    await app.close().catch(() => undefined);
    throw error;
  });
  return app;
}
