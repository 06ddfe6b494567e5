import { Long, type Document } from 'mongodb';
import type { KeyRange, Scan, Table } from '../store.js';
import type { Connection } from './connection.js';
import type { StoredDocument } from './documents.js';
import type { CursorReply } from './replies.js';

export interface Found {
  readonly documents: StoredDocument[];
  /** The reply reached the limit or MongoDB's 16 MiB. */
  readonly more: boolean;
}

/** A sharded table may have a second, hashed index; the hint saves the planner from trying it. */
export const BY_KEY = { _id: 1 };

/** One round trip, in key order. */
export async function findInOrder(
  connection: Connection,
  table: Table,
  where: { filter: Document } | { min: Document; max: Document },
  { limit, reverse = false, field }: Omit<Scan, keyof KeyRange>,
): Promise<Found> {
  const { cursor } = await connection.read<CursorReply<StoredDocument>>(table, {
    find: table.name,
    ...where,
    ...(field && { projection: { [field]: 1 } }),
    sort: { _id: reverse ? -1 : 1 },
    hint: BY_KEY,
    limit,
    // One over, so that the server sees the end and closes its cursor.
    batchSize: limit + 1,
  });
  const isCutShort = cursor.id !== 0;
  if (isCutShort)
    connection.run({ killCursors: table.name, cursors: [Long.fromValue(cursor.id)] }).catch(() => undefined);
  return { documents: cursor.firstBatch, more: isCutShort || cursor.firstBatch.length >= limit };
}
