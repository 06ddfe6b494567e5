import * as os from 'node:os';
import { Binary, MongoClient, type Db } from 'mongodb';
import { IndexTableError } from '../../errors.js';
import type { Store, StoreOptions } from '../store.js';
import { Connection, DEADLINES, type Deadlines } from './connection.js';
import { failure, isTransient } from './failures.js';
import { MongoDbStore } from './mongodb-store.js';
import { setUp } from './set-up.js';

const DEFAULT_DATABASE = 'indextable';

export async function openStore(
  target: string | Db,
  { processId, create = true }: StoreOptions,
  deadlines: Deadlines = DEADLINES,
): Promise<Store> {
  const isOurs = typeof target === 'string';
  const db = isOurs ? databaseAt(target, deadlines) : checked(target);
  const disconnect = async (): Promise<void> => (isOurs ? db.client.close() : undefined);
  const connection = new Connection(db, processId, deadlines);
  try {
    if (isOurs) await db.client.connect();
    const description = describe(db);
    return new MongoDbStore(connection, await setUp(connection, description, create), description, disconnect);
  } catch (error) {
    connection.close();
    await Promise.allSettled([disconnect()]);
    throw failure(isTransient(error) ? 'unavailable' : 'invalid-setup', error);
  }
}

function databaseAt(url: string, { commandMs, retryMs }: Deadlines): Db {
  try {
    const client = new MongoClient(url, {
      // Only for connecting, as every command names the primary. Unlike `primary`, it goes with any tags in the URL.
      readPreference: 'primaryPreferred',
      // Shorter than a command's deadline, so that a write which found no server is known not to have happened.
      serverSelectionTimeoutMS: Math.ceil(commandMs / 2),
      connectTimeoutMS: commandMs,
      socketTimeoutMS: retryMs,
      // Left to itself, the driver loads this by `import()`, which Jest does not allow.
      runtimeAdapters: { os },
    });
    const namesDatabase = /^[^/]*\/\/[^/]*\/[^?]/.test(url);
    return client.db(namesDatabase ? undefined : DEFAULT_DATABASE);
  } catch (error) {
    // The driver's complaint may quote any part of the URL, and in a malformed one any part may be the password.
    const reason = url.includes('@') ? 'check its options, and percent-encode the password' : (error as Error).message;
    throw new IndexTableError('invalid-setup', `The MongoDB URL is not valid: ${reason}`);
  }
}

function checked(db: Db): Db {
  // Values of one major version of BSON cannot be sent by a driver of another.
  const bsonVersionOf = (value: object = {}): unknown => Reflect.get(value, Symbol.for('@@mdb.bson.version'));
  const session = typeof db?.command === 'function' ? db.client?.startSession?.() : undefined;
  const version = bsonVersionOf(session?.id?.id);
  void session?.endSession();
  if (version === bsonVersionOf(new Binary())) return db;
  throw new IndexTableError(
    'invalid-setup',
    'The store is no Db of the MongoDB driver 7, which Mongoose has from version 9. Pass its URL instead',
  );
}

function describe({ client: { options }, databaseName }: Db): string {
  return `MongoDB at ${options.srvHost ?? options.hosts.join(',')}/${databaseName}`;
}
