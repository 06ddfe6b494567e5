import { mkdirSync, realpathSync } from 'node:fs';
import { constants } from 'node:os';
import type * as Lmdb from 'lmdb';
import { importUnbundled } from '../unbundled.js';

export type Database = Lmdb.RootDatabase<string, Buffer>;

export interface Environment {
  readonly database: Database;
  /** A transaction that gives this is rolled back. */
  readonly abort: typeof Lmdb.ABORT;
  release(): Promise<void>;
}

interface Native {
  readonly nativeAddon: { readonly Txn: new (environment: unknown, flags: number) => { abort(): void } };
}

const READ_ONLY = 0x20000;

// Opening takes the write lock on the main thread, which deadlocks if another handle in this process holds it while
// waiting for that thread. So a process has one handle per folder.
const shared = new Map<string, { readonly database: Database; users: number }>();
const closing = new Map<string, Promise<void>>();

export async function openEnvironment(folder: string): Promise<Environment> {
  const remedy =
    'The embedded store needs it, and it must stay external to a bundle, as it is native: install it beside yours';
  const lmdb = await importUnbundled<typeof Lmdb>('lmdb', remedy);
  mkdirSync(folder, { recursive: true });
  const path = realpathSync(folder);
  await closing.get(path);
  const handle = shared.get(path) ?? { database: openDatabase(lmdb, path), users: 0 };
  shared.set(path, handle);
  handle.users++;
  return {
    database: handle.database,
    abort: lmdb.ABORT,
    async release() {
      if (--handle.users > 0) return;
      shared.delete(path);
      const closed = closeDatabase(handle.database).finally(() => closing.delete(path));
      closing.set(path, closed);
      await closed;
    },
  };
}

function openDatabase(lmdb: typeof Lmdb, path: string): Database {
  const database = lmdb.open<string, Buffer>({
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
  if (!isIdTaken(lmdb, database)) return database;
  void database.close();
  const cause = `a process in another container has it open under the same id, ${process.pid}, and LMDB tells processes apart by that`;
  throw new Error(`${cause}. Run them in one container, or use a store that is a server`);
}

/** A process's first read locks its id. The library would block for eleven seconds trying that, so this asks its native part. */
function isIdTaken(lmdb: typeof Lmdb, database: Database): boolean {
  const { Txn } = (lmdb as unknown as Native).nativeAddon;
  try {
    new Txn(Reflect.get(database, 'env'), READ_ONLY).abort();
    return false;
  } catch (error) {
    if ((error as { code?: unknown }).code === constants.errno.EAGAIN) return true;
    throw error;
  }
}

async function closeDatabase(database: Database): Promise<void> {
  // Closing would fail the writes that are still queued.
  await Promise.allSettled([database.committed]);
  await database.close();
}
