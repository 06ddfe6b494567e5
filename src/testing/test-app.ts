import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { App } from '../app/app.js';
import type { AppOptions } from '../app/app-options.js';
import { createApp } from '../app/create-app.js';
import type { AppDefinition } from '../app/define-app.js';

/** A real app on an empty embedded store, which `close` deletes. */
export async function createTestApp<Commands, Services>(
  config: AppDefinition<Commands, Services>,
  options: Omit<AppOptions<Services>, 'store' | 'log'> = {},
): Promise<App<Commands>> {
  const store = await mkdtemp(join(tmpdir(), 'indextable-'));
  const removeStore = (): Promise<void> => rm(store, { recursive: true, force: true });
  const app = await createApp(config as AppDefinition<Commands>, { ...options, store }).catch(
    async (error: unknown) => {
      await removeStore();
      throw error;
    },
  );
  const close = app.close.bind(app);
  app.close = () => close().finally(removeStore);
  return app;
}
