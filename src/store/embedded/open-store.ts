import { resolve } from 'node:path';
import { IndexTableError, messageOf, withoutCredentials } from '../../errors.js';
import type { Store, StoreOptions } from '../store.js';
import { EmbeddedStore } from './embedded-store.js';
import { openEnvironment } from './environment.js';

export async function openStore(folder: string, _options: StoreOptions): Promise<Store> {
  if (folder === '' || folder.includes('://')) {
    throw new IndexTableError(
      'invalid-setup',
      `"${withoutCredentials(folder)}" is neither a folder nor a MongoDB URL.`,
    );
  }
  const path = resolve(folder);
  const environment = await openEnvironment(path).catch((cause: unknown) => {
    throw new IndexTableError('invalid-setup', `Cannot use ${path} as the store's folder: ${messageOf(cause)}`, {
      cause,
    });
  });
  const store = new EmbeddedStore(environment, `embedded store at ${path}`);
  try {
    await store.checkFormat();
    return store;
  } catch (error) {
    await store.close();
    throw error;
  }
}
