import { IndexTableError } from '../../errors.js';
import { noSuchStore, refuseNewerFormat } from '../format.js';
import { FORMAT_VERSION } from '../store.js';
import { listCollections, refuseCollation } from './collections.js';
import type { Connection } from './connection.js';
import { DUPLICATE_KEY, isTransient } from './failures.js';
import { probeWrites } from './probe-writes.js';
import type { CursorReply } from './replies.js';

/** Outside `TABLE_PREFIX`, so it is never taken for a table. */
export const FORMAT_COLLECTION = 'indextable-format';

export interface Features {
  readonly hasBulkWrite: boolean;
}

/** Refuses a deployment on which the store's promises would not hold. */
export async function setUp(connection: Connection, description: string, create: boolean): Promise<Features> {
  const hello = await connection.run<{ setName?: string; msg?: string }>({ hello: 1 });
  connection.isSharded = hello.msg === 'isdbgrid';
  if (!connection.isSharded && hello.setName === undefined) {
    throw new IndexTableError(
      'invalid-setup',
      `${description} is a standalone server, which has no transactions. Start mongod with --replSet rs0, and run rs.initiate() once.`,
    );
  }
  if (!create && (await listCollections(connection)).length === 0) throw noSuchStore(description);
  const [format, hasBulkWrite] = await Promise.all([
    recordedFormat(connection, description),
    !connection.isSharded && probeBulkWrite(connection),
    listCollections(connection).then((collections) => collections.forEach(refuseCollation)),
  ]);
  refuseNewerFormat(format, description);
  return { hasBulkWrite };
}

async function recordedFormat(connection: Connection, description: string): Promise<unknown> {
  const find = { find: FORMAT_COLLECTION, filter: { _id: 'format' } };
  const [record] = (await connection.read<CursorReply<{ version: unknown }>>({ spread: 'none' }, find)).cursor
    .firstBatch;
  if (record) return record.version;
  await probeWrites(connection, description);
  const documents = [{ _id: 'format', version: FORMAT_VERSION }];
  await connection.write({ insert: FORMAT_COLLECTION, documents }, DUPLICATE_KEY);
  return recordedFormat(connection, description);
}

/** The server's version does not tell: an upgraded one lacks the command until its feature version is raised. */
async function probeBulkWrite(connection: Connection): Promise<boolean> {
  const nsInfo = [{ ns: `${connection.db.databaseName}.${FORMAT_COLLECTION}` }];
  const ops = [{ delete: 0, filter: { _id: '' } }];
  try {
    await connection.run({ bulkWrite: 1, ops, nsInfo, writeConcern: { w: 1 } }, { admin: true });
    return true;
  } catch (error) {
    if (isTransient(error)) throw error;
    return false;
  }
}
