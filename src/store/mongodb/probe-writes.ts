import { Long, type ClientSession } from 'mongodb';
import { IndexTableError, messageOf, withoutCredentials } from '../../errors.js';
import { DURABLE, type Connection } from './connection.js';
import { hasServerCode, isTransient, NOT_PERMITTED, wasRefused } from './failures.js';
import { throwWriteError, type WriteReply } from './replies.js';

/** Neither exists, and a delete does not make it. */
const PROBED = ['indextable-probe-a', 'indextable-probe-b'];

/**
 * Some services speak MongoDB's protocol without what every commit needs, and would be sent each one for ever.
 * So before a store is made, each kind of write is tried once. None changes anything.
 */
export async function probeWrites(connection: Connection, description: string): Promise<void> {
  const deleteNothing = async (session: ClientSession, collection: string, more: object = {}): Promise<void> => {
    const command = { delete: collection, deletes: [{ q: { _id: '' }, limit: 1 }], ...more };
    throwWriteError(await connection.send<WriteReply>(session, command));
  };
  const probe = (lacks: string, write: (session: ClientSession) => Promise<void>): Promise<void> =>
    connection
      .retrying(() => connection.withSession(write))
      .catch((error: Error) => {
        if (!wasRefused(error) || isTransient(error) || hasServerCode(error, ...NOT_PERMITTED)) throw error;
        const said = withoutCredentials(messageOf(error));
        throw new IndexTableError(
          'invalid-setup',
          `${description} has no ${lacks}, which indextable needs. It says: ${said}`,
        );
      });

  await probe('retryable writes', (session) => {
    const txnNumber = Long.fromNumber(++session.serverSession.txnNumber);
    return deleteNothing(session, PROBED[0] as string, { txnNumber });
  });
  await probe('transactions across collections', async (session) => {
    session.startTransaction({ writeConcern: DURABLE, readPreference: 'primary' });
    for (const collection of PROBED) await deleteNothing(session, collection);
    await session.commitTransaction();
  });
}
