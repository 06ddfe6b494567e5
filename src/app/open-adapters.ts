import { CONTROL } from '../cluster/member.js';
import { IndexTableError, withoutCredentials } from '../errors.js';
import { BuiltInLog } from '../log/built-in/built-in-log.js';
import { PAGES } from '../log/built-in/pages.js';
import type { EventLog } from '../log/event-log.js';
import { isAzureTarget, type AzureTables } from '../store/azure-target.js';
import type { Store, StoreOptions } from '../store/store.js';
import type { AppOptions } from './app-options.js';

// Each adapter is loaded on demand, so that an app pays only for the drivers that it uses.

export async function openStore(target: AppOptions['store'] = '.indextable', options: StoreOptions): Promise<Store> {
  const isMongodbUrl = typeof target === 'string' && /^mongodb(\+srv)?:\/\//.test(target);
  if (!isMongodbUrl && isAzureTarget(target)) {
    return (await import('../store/azure/open-store.js')).openStore(target as string | AzureTables, options);
  }
  if (isMongodbUrl || typeof target !== 'string') {
    const mongodb = await import('../store/mongodb/open-store.js');
    return mongodb.openStore(target as Parameters<typeof mongodb.openStore>[0], options);
  }
  // A mistyped URL must not quietly become a folder.
  if (/^\s*[a-z][\w+.-]+:[/\d]/i.test(target)) {
    const message = `The store must be a mongodb:// URL, an Azure Storage connection string or a folder, not ${withoutCredentials(target)}`;
    throw new IndexTableError('invalid-setup', message);
  }
  return (await import('../store/embedded/open-store.js')).openStore(target, options);
}

export async function openLog(target: AppOptions['log'], store: Store): Promise<EventLog> {
  if (target !== undefined) return (await import('../log/eventstoredb/open-log.js')).openLog(target);
  const tables = await store.listTables();
  // Starting an empty log here would accept commands that the real one refuses, and export nothing.
  if (tables.includes(CONTROL.name) && !tables.includes(PAGES.name)) {
    const problem = 'has no log of its own, so it was used with EventStoreDB. Name that with "log" or --log';
    throw new IndexTableError('invalid-setup', `The store (${store.description}) ${problem}`);
  }
  return BuiltInLog.open(store);
}
