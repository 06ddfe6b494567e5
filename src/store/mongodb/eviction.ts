import { Long, type Binary, type ClientSession } from 'mongodb';
import type { Connection } from './connection.js';
import { hasServerCode, isTransient, NOT_PERMITTED } from './failures.js';
import type { CursorReply } from './replies.js';
import { sessionIdsOf } from './sessions.js';
import { FORMAT_COLLECTION } from './set-up.js';

/** By then the server has ended a transaction by itself. */
const TRANSACTION_LIFETIME_MS = 90_000;

export async function evict(connection: Connection, processId: string): Promise<'done' | 'not-permitted'> {
  try {
    const ids = await openTransactions(connection, processId);
    // An empty list would end every session of this user.
    if (ids.length > 0) await connection.run({ killSessions: ids }, { admin: true });
    return 'done';
  } catch (error) {
    if (hasServerCode(error, ...NOT_PERMITTED)) return 'not-permitted';
    throw error;
  }
}

async function openTransactions(connection: Connection, processId: string): Promise<object[]> {
  const pipeline = [
    // A shard sees a router's sessions as another user's.
    { $currentOp: { idleSessions: true, allUsers: connection.isSharded } },
    { $match: { 'lsid.id': sessionIdsOf(processId), transaction: { $exists: true } } },
    { $group: { _id: '$lsid.id' } },
  ];
  const { cursor } = await connection.run<CursorReply<{ _id: Binary }>>(
    { aggregate: 1, pipeline, cursor: { batchSize: 10_000 } },
    { admin: true },
  );
  return cursor.firstBatch.map(({ _id }) => ({ id: _id }));
}

/** Ends a transaction of our own whose connection failed. Goes on in the background until the server is back. */
export function abandonTransaction(connection: Connection, failed: ClientSession): void {
  const session = connection.sessions.reopen(failed);
  // The transaction's first command may still be on its way. A write with a later number, even one that changes
  // nothing, makes the server refuse it.
  const fence = {
    delete: FORMAT_COLLECTION,
    deletes: [{ q: { _id: '' }, limit: 1 }],
    txnNumber: Long.fromNumber(session.serverSession.txnNumber + 2),
    writeConcern: { w: 1 },
  };
  const persist = (attempt: () => Promise<unknown>): Promise<unknown> =>
    connection.retrying(attempt, isTransient, TRANSACTION_LIFETIME_MS);
  void Promise.allSettled([
    persist(() => connection.run({ killSessions: [session.id] }, { admin: true })),
    persist(() => connection.send(session, fence)),
  ]).then(() => connection.sessions.discard(session));
}
