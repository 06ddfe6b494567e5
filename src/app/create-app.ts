import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { Activities } from '../activity.js';
import { Rechecks } from '../async/recheck.js';
import type { TestClock } from '../async/test-clock.js';
import { abilitiesFor } from '../reactions/reaction-controls.js';
import type { App } from './app.js';
import { checkAppOptions, type AppOptions } from './app-options.js';
import { compose } from './composition-root.js';
import { defineApp, type AppDefinition } from './define-app.js';
import { openLog, openStore } from './open-adapters.js';

/** The options must hold `services` if any command asks for them. */
type OptionsArgument<Services> = unknown extends Services
  ? [options?: AppOptions]
  : [options: AppOptions<Services> & { readonly services: Services }];

const MiB = 1024 * 1024;
const RECHECK_AFTER_MS = 60_000;

/** Opens the store and the log and, unless told otherwise, starts the workers. */
export function createApp<Commands, Services>(
  config: AppDefinition<Commands, Services>,
  ...[options = {}]: NoInfer<OptionsArgument<Services>>
): Promise<App<Commands>> {
  return createAppOn({}, config, options);
}

/** What the CLI and tests set, and users do not. */
export interface Internals {
  readonly openStore?: typeof openStore;
  readonly openLog?: typeof openLog;
  readonly testClock?: TestClock;
  /** Set for a single command of the CLI, which neither starts a reaction nor runs one. */
  readonly isOneShot?: boolean;
}

/** @internal */
export async function createAppOn<Commands>(
  { testClock, isOneShot, ...adapters }: Internals,
  config: AppDefinition<Commands>,
  options: AppOptions,
): Promise<App<Commands>> {
  const definition = defineApp(config as Omit<AppDefinition, '~types'>);
  checkAppOptions(options);
  const { workers = true, repair = {}, services, onActivity = () => undefined } = options;
  const { batchEvents = 200_000, cacheBytes = 128 * MiB, rebuildBytes = 100 * MiB } = options.tuning ?? {};
  const { every = 6 * 3_600_000, replay = false } = repair || { every: Infinity };
  const runs = definition.projections.map(({ name, fingerprint, needs, digest }) => {
    return { name, fingerprint, needs, code: digest() };
  });
  const role = workers === true ? 'worker' : workers === 'standby' ? workers : 'none';
  const reactions = (isOneShot ? [] : definition.reactions).map((reaction) => {
    return { name: reaction.name, abilities: abilitiesFor(reaction, definition.aggregates) };
  });
  const identity = {
    id: randomUUID(),
    role,
    projections: runs,
    reactions,
    ...(workers === 'on-demand' && { isOnDemand: true }),
  } as const;

  const store = await (adapters.openStore ?? openStore)(options.store, {
    processId: identity.id,
    create: options.create,
  });
  const log = await (adapters.openLog ?? openLog)(options.log, store).catch(async (error: unknown) => {
    await store.close();
    throw error;
  });
  const closer = new AbortController();
  setMaxListeners(0, closer.signal);
  const app = await compose({
    ...{ ...definition, definition, services, identity, store, log, closer, closing: closer.signal, testClock },
    repair: { every, replay },
    rechecks: new Rechecks(repair ? Math.min(RECHECK_AFTER_MS, every) : Infinity),
    tuning: { batchEvents, cacheBytes, rebuildBytes },
    activities: new Activities(onActivity),
  });
  return app as App<Commands>;
}
