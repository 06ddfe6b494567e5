import type { App, AppDefinition, AppOptions } from 'indextable';
import { onTestFinished } from 'vitest';
import { logs } from './logs.js';
import { throughSpies } from './store-spies.js';
import { embedded, stores } from './stores.js';
import { createWrappedApp, type Interceptor } from './wrapped-app.js';

/** An app that is closed after the test. Unless told otherwise, it has a new embedded store and the built-in log. */
export async function openApp<Commands>(
  config: AppDefinition<Commands, unknown>,
  options: AppOptions = {},
  log?: Interceptor,
): Promise<App<Commands>> {
  const store = options.store ?? embedded.fresh();
  const app = await createWrappedApp(config, { ...options, store }, { store: throughSpies, log });
  onTestFinished(() => app.close());
  return app;
}

/** For `describe.for`: each store with the built-in log, and EventStoreDB with the first store. */
export const setUps = [...stores.map((store) => ({ store, log: logs[0]! })), { store: stores[0]!, log: logs[1]! }].map(
  ({ store, log }) => ({
    name: `${log.name} log, ${store.name} store`,
    available: store.available,
    takesInline: store.takesInline && log.name === 'built-in',
    /** Options that several apps can share. Call it inside a test. */
    fresh: async () => ({ store: store.fresh(), log: await log.fresh() }),
  }),
);

/** Query options: sees everything appended so far, however busy the machine is. */
export const latest = { waitFor: 'latest', timeout: 60_000 } as const;

export async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}
