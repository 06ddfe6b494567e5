import { IndexTableError, withoutCredentials } from '../errors.js';
import { BuiltInLog } from '../log/built-in/built-in-log.js';
import type { EventLog } from '../log/event-log.js';
import type { Store } from '../store/store.js';
import type { AppOptions } from './app-options.js';

// Each adapter is loaded on demand, so that an app pays only for the drivers that it uses.

export async function openStore(target: AppOptions['store'] = '.indextable', processId: string): Promise<Store> {
  if (typeof target !== 'string' || /^mongodb(\+srv)?:\/\//.test(target)) {
    const mongodb = await import('../store/mongodb/open-store.js');
    return mongodb.openStore(target as Parameters<typeof mongodb.openStore>[0], { processId });
  }
  // A mistyped URL must not quietly become a folder.
  if (/^\s*[a-z][\w+.-]+:[/\d]/i.test(target)) {
    const message = `The store must be a mongodb:// URL or a folder, not ${withoutCredentials(target)}`;
    throw new IndexTableError('invalid-setup', message);
  }
  return (await import('../store/embedded/open-store.js')).openStore(target, { processId });
}

export async function openLog(target: AppOptions['log'], store: Store): Promise<EventLog> {
  if (target === undefined) return BuiltInLog.open(store);
  return (await import('../log/eventstoredb/open-log.js')).openLog(target);
}
