import type { App, AppDefinition, AppOptions } from 'indextable';
import { createAppOn } from '../../src/app/create-app.js';
import { openLog, openStore } from '../../src/app/open-adapters.js';

/** Gets each call of a method, and decides whether, when and with what the real one is called. */
export type Interceptor = (method: string, real: (...args: unknown[]) => unknown, args: unknown[]) => unknown;

export function intercepted<Part extends object>(part: Part, interceptor?: Interceptor): Part {
  if (!interceptor) return part;
  return new Proxy(part, {
    get(_, name) {
      const member = Reflect.get(part, name);
      if (typeof member !== 'function') return member;
      return (...args: unknown[]) => interceptor(String(name), member.bind(part), args);
    },
  });
}

/** An app on a real store and a real log, with the test's code between it and them. */
export function createWrappedApp<Commands>(
  config: AppDefinition<Commands, unknown>,
  options: AppOptions,
  { store, log }: { store?: Interceptor; log?: Interceptor },
): Promise<App<Commands>> {
  return createAppOn(
    {
      openStore: async (...args) => intercepted(await openStore(...args), store),
      openLog: async (...args) => intercepted(await openLog(...args), log),
    },
    config,
    options,
  );
}
