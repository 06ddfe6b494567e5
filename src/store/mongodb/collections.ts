import pMap from 'p-map';
import { IndexTableError } from '../../errors.js';
import { TABLE_PREFIX, type Table } from '../store.js';
import type { Connection } from './connection.js';
import { hasServerCode, NAMESPACE_EXISTS, NAMESPACE_NOT_FOUND, NOT_PERMITTED } from './failures.js';
import type { CursorReply } from './replies.js';

interface Collection {
  readonly name: string;
  readonly options?: { readonly collation?: { readonly locale: string } };
}

/** More than will ever be, so that the first batch is the whole answer. */
const ALL = { batchSize: 1_000_000 };

export async function listCollections(connection: Connection, name?: string): Promise<Collection[]> {
  const filter = { name: name ?? { $regex: `^${TABLE_PREFIX.replaceAll('.', '\\.')}` } };
  return (await connection.run<CursorReply<Collection>>({ listCollections: 1, filter, cursor: ALL })).cursor.firstBatch;
}

export function refuseCollation({ name, options }: Collection): void {
  const locale = options?.collation?.locale ?? 'simple';
  if (locale === 'simple') return;
  throw new IndexTableError(
    'invalid-setup',
    `The collection ${name} has the collation "${locale}", under which distinct keys can be equal. Only the simple collation will do.`,
  );
}

export async function createCollections(connection: Connection, tables: readonly Table[]): Promise<void> {
  const create = async ({ name, spread }: Table): Promise<void> => {
    try {
      await connection.write({ create: name });
    } catch (error) {
      // A user who may only read gets by with the collections that others have made.
      if (hasServerCode(error, ...NOT_PERMITTED) && (await listCollections(connection, name)).length > 0) return;
      if (!hasServerCode(error, NAMESPACE_EXISTS)) throw error;
      (await listCollections(connection, name)).forEach(refuseCollation);
    }
    if (!connection.isSharded || spread === 'none') return;
    const key = { _id: spread === 'hash' ? 'hashed' : 1 };
    await connection.run({ shardCollection: `${connection.db.databaseName}.${name}`, key }, { admin: true });
  };
  await pMap(tables, create, { concurrency: 4 });
}

export async function dropCollection(connection: Connection, name: string): Promise<void> {
  await connection.write({ drop: name }).catch(ignoreMissing);
}

function ignoreMissing(error: unknown): undefined {
  if (!hasServerCode(error, NAMESPACE_NOT_FOUND)) throw error;
}
