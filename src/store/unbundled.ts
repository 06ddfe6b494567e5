import { IndexTableError } from '../errors.js';

/**
 * Loads a driver from `node_modules` by a name that bundlers cannot follow, so that it is in no bundle of an app
 * that does not use it. `remedy` is for an app that runs where it cannot be found.
 */
export async function importUnbundled<Driver>(name: string, remedy: string): Promise<Driver> {
  try {
    return (await import(/* webpackIgnore: true */ /* @vite-ignore */ name)) as Driver;
  } catch (cause) {
    if (!(cause as NodeJS.ErrnoException).code?.endsWith('MODULE_NOT_FOUND')) throw cause;
    throw new IndexTableError('invalid-setup', `The package ${name} cannot be found. ${remedy}`, { cause });
  }
}
