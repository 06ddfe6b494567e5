import { Long, type ClientSession } from 'mongodb';
import { DURABLE, type Connection } from './connection.js';
import { DUPLICATE_KEY, failure, isTransient, wasNeverSent, wasRefused } from './failures.js';
import { throwWriteError, type WriteReply } from './replies.js';
import { toCommand, type Statement } from './statements.js';

/** One write outside a transaction. Every try carries the same number, so the server applies it at most once. */
export async function loneWrite(
  connection: Connection,
  session: ClientSession,
  statement: Statement,
): Promise<'committed' | 'conflict'> {
  const isGuard = statement.kind === 'guard';
  const command = {
    ...toCommand(statement),
    txnNumber: Long.fromNumber(++session.serverSession.txnNumber),
    writeConcern: DURABLE,
    maxTimeMS: connection.deadlines.commandMs,
  };
  let maybeWritten = false;
  try {
    return await connection.retrying(async () => {
      try {
        const reply = await connection.send<WriteReply>(session, command);
        throwWriteError(reply, isGuard ? DUPLICATE_KEY : undefined);
        connection.observe(session);
        return isGuard && reply.n === 0 ? 'conflict' : 'committed';
      } catch (error) {
        maybeWritten ||= !wasNeverSent(error) && (isTransient(error) || !wasRefused(error));
        throw error;
      }
    });
  } catch (error) {
    throw maybeWritten ? failure('outcome-unknown', error) : error;
  }
}
