import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { IndexTableError, messageOf, withoutCredentials } from '../../errors.js';
import { noSuchStore } from '../format.js';
import type { Store, StoreOptions } from '../store.js';
import { EmbeddedStore } from './embedded-store.js';
import { openEnvironment } from './environment.js';

export async function openStore(folder: string, { create = true }: StoreOptions): Promise<Store> {
  if (folder === '' || folder.includes('://')) {
    throw new IndexTableError(
      'invalid-setup',
      `"${withoutCredentials(folder)}" is neither a folder nor a MongoDB URL.`,
    );
  }
  const path = resolve(folder);
  const description = `embedded store at ${path}`;
  if (!create && !existsSync(join(path, 'data.mdb'))) throw noSuchStore(description);
  const environment = await openEnvironment(path).catch((cause: unknown) => {
    if (cause instanceof IndexTableError) throw cause;
    throw new IndexTableError('invalid-setup', `Cannot use ${path} as the store's folder: ${messageOf(cause)}`, {
      cause,
    });
  });
  const store = new EmbeddedStore(environment, description);
  try {
    await store.checkFormat();
    return store;
  } catch (error) {
    await store.close();
    throw error;
  }
}
