import { Long, type Document } from 'mongodb';
import { DURABLE, type Connection } from './connection.js';
import type { StoredDocument } from './documents.js';
import { DUPLICATE_KEY, failure, IMMUTABLE_FIELD, isTransient, wasNeverSent, wasRefused } from './failures.js';
import { throwWriteError, type WriteReply } from './replies.js';
import { NO_CHANGE, toCommand, type Statement } from './statements.js';

/** One write outside a transaction, and the check that it depends on if it has one. */
export async function loneWrite(
  connection: Connection,
  [first, second]: readonly Statement[],
): Promise<'committed' | 'conflict'> {
  if (first?.kind === 'check' && second?.kind === 'guard') {
    return insertAfter(connection, first.table, first.filter, second.document);
  }
  const isGuard = first?.kind === 'guard';
  const reply = await sendOnce(connection, toCommand(first as Statement), isGuard ? [DUPLICATE_KEY] : []);
  return isGuard && reply.n === 0 ? 'conflict' : 'committed';
}

/** One write that waits for neither the disk nor other members. */
export async function volatileWrite(connection: Connection, [statement]: readonly Statement[]): Promise<'committed'> {
  const command = { ...toCommand(statement as Statement), writeConcern: { w: 1, j: false } };
  try {
    throwWriteError(await connection.run<WriteReply>(command));
  } catch (error) {
    throw failure('outcome-unknown', error);
  }
  return 'committed';
}

/**
 * A transaction would take a second round trip. Instead one command checks, inserts and checks again, and stops at the
 * first of these that fails. The last fails only if the collection was dropped between the first two.
 */
async function insertAfter(
  connection: Connection,
  table: string,
  filter: Document,
  document: StoredDocument,
): Promise<'committed' | 'conflict'> {
  const { _id, ...fields } = document;
  const check = (q: Document): Document => ({ q, u: NO_CHANGE, upsert: true });
  // A filter on the key alone spares the server its planning.
  const insert = { q: { _id }, u: { $setOnInsert: fields }, upsert: true };
  const command = { update: table, updates: [check(filter), insert, check({ _id: filter._id as string })] };
  const { upserted, writeErrors: [failed] = [] } = await sendOnce(connection, command, [
    DUPLICATE_KEY,
    IMMUTABLE_FIELD,
  ]);
  if (failed && upserted) await connection.write({ delete: table, deletes: [{ q: document, limit: 1 }] });
  return upserted && !failed ? 'committed' : 'conflict';
}

/** Every try carries the same number, so the server applies it at most once. */
function sendOnce(connection: Connection, write: Document, toleratedCodes: readonly number[]): Promise<WriteReply> {
  return connection.withSession(async (session) => {
    const command = {
      ...write,
      txnNumber: Long.fromNumber(++session.serverSession.txnNumber),
      writeConcern: DURABLE,
      maxTimeMS: connection.deadlines.commandMs,
    };
    let maybeWritten = false;
    try {
      return await connection.retrying(async () => {
        try {
          const reply = await connection.send<WriteReply>(session, command);
          throwWriteError(reply, ...toleratedCodes);
          connection.observe(session);
          return reply;
        } catch (error) {
          maybeWritten ||= !wasNeverSent(error) && (isTransient(error) || !wasRefused(error));
          throw error;
        }
      });
    } catch (error) {
      throw maybeWritten ? failure('outcome-unknown', error) : error;
    }
  });
}
