import { mkdirSync, realpathSync } from 'node:fs';
import { open, type RootDatabase } from 'lmdb';

export type Database = RootDatabase<string, Buffer>;

export interface Environment {
  readonly database: Database;
  release(): Promise<void>;
}

// Opening takes the write lock on the main thread, which deadlocks if another handle in this process holds it while
// waiting for that thread. So a process has one handle per folder.
const shared = new Map<string, { readonly database: Database; users: number }>();
const closing = new Map<string, Promise<void>>();

export async function openEnvironment(folder: string): Promise<Environment> {
  mkdirSync(folder, { recursive: true });
  const path = realpathSync(folder);
  await closing.get(path);
  const handle = shared.get(path) ?? { database: openDatabase(path), users: 0 };
  shared.set(path, handle);
  handle.users++;
  return {
    database: handle.database,
    async release() {
      if (--handle.users > 0) return;
      shared.delete(path);
      const closed = closeDatabase(handle.database).finally(() => closing.delete(path));
      closing.set(path, closed);
      await closed;
    },
  };
}

function openDatabase(path: string): Database {
  return open<string, Buffer>({
    path,
    keyEncoding: 'binary',
    encoding: 'string',
    // Otherwise a folder with a dot in its name is taken for a file.
    noSubdir: false,
    // Otherwise readers see a commit before it is on disk.
    overlappingSync: false,
    // Otherwise a failed commit also rejects a promise of the library's own, which nobody handles.
    eventTurnBatching: false,
    maxReaders: 1024,
  });
}

async function closeDatabase(database: Database): Promise<void> {
  // Closing would fail the writes that are still queued.
  await Promise.allSettled([database.committed]);
  await database.close();
}
