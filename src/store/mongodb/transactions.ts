import type { ClientSession } from 'mongodb';
import pTimeout from 'p-timeout';
import { hasCode } from '../../errors.js';
import type { Commit } from '../store.js';
import { guardsHeld, toBulkCommand, type BulkReply } from './bulk-write.js';
import { DURABLE, type Connection } from './connection.js';
import { abandonTransaction } from './eviction.js';
import {
  DUPLICATE_KEY,
  failure,
  hasLabel,
  hasServerCode,
  isTooLarge,
  isTransient,
  NO_SUCH_TRANSACTION,
  wasRefused,
} from './failures.js';
import { loneWrite, volatileWrite } from './lone-write.js';
import { throwWriteError, type WriteReply } from './replies.js';
import { COMMAND_LIMITS, guardStatements, toCommand, writeStatements, type Statement } from './statements.js';

type Outcome = 'committed' | 'conflict';

/** Beyond this many writes, saving round trips matters less than the cheaper encoding of the plain commands. */
const SMALL_COMMIT = 200;

export class Transactions {
  constructor(
    private readonly connection: Connection,
    private readonly hasBulkWrite: boolean,
  ) {}

  async commit(changes: Commit): Promise<Outcome> {
    const size = countWrites(changes);
    if (size === 0) return 'committed';
    try {
      if (size > 1) return await this.#commitMany(changes, size);
      const write = changes.writes?.[0]?.table.isVolatile && !changes.guards ? volatileWrite : loneWrite;
      return await write(this.connection, [...toStatements(changes, 'upsert')]);
    } catch (error) {
      // A transaction that outlives the server's limit is mostly reported as one that does not exist.
      const outlived = size > SMALL_COMMIT && hasServerCode(error, NO_SUCH_TRANSACTION);
      throw failure(outlived || isTooLarge(error) ? 'too-large' : 'unavailable', error);
    }
  }

  async #commitMany(changes: Commit, size: number): Promise<Outcome> {
    const commitWith = (insertAs: 'insert' | 'upsert'): Promise<Outcome> =>
      this.connection.retrying(() =>
        this.connection.withSession((session) => this.#attempt(session, toStatements(changes, insertAs), size)),
      );
    try {
      return await commitWith('insert');
    } catch (error) {
      if (!hasServerCode(error, DUPLICATE_KEY)) throw error;
      return commitWith('upsert');
    }
  }

  async #attempt(session: ClientSession, statements: Iterable<Statement>, size: number): Promise<Outcome> {
    session.startTransaction({ readConcern: { level: 'majority' }, writeConcern: DURABLE, readPreference: 'primary' });
    try {
      const held = await (size <= SMALL_COMMIT
        ? this.#writeTogether(session, [...statements])
        : this.#writeInTurn(session, statements));
      await (held ? this.#confirm(session) : this.#rollBack(session));
      return held ? 'committed' : 'conflict';
    } catch (error) {
      if (!wasRefused(error) && !hasCode(error, 'too-large')) abandonTransaction(this.connection, session);
      throw error;
    }
  }

  async #writeTogether(session: ClientSession, statements: Statement[]): Promise<boolean> {
    const bytes = statements.reduce((sum, statement) => sum + statement.bytes, 0);
    if (!this.hasBulkWrite || bytes > COMMAND_LIMITS.weight) return this.#writeInTurn(session, statements);
    const command = toBulkCommand(this.connection.db.databaseName, statements);
    return guardsHeld(
      statements,
      command.ops,
      await this.connection.send<BulkReply>(session, command, { admin: true }),
    );
  }

  async #writeInTurn(session: ClientSession, statements: Iterable<Statement>): Promise<boolean> {
    for (const statement of statements) {
      const isGuard = statement.kind === 'guard' || statement.kind === 'check';
      const reply = await this.connection.send<WriteReply>(session, toCommand(statement));
      throwWriteError(reply, isGuard ? DUPLICATE_KEY : undefined);
      if (isGuard && reply.n === 0) return false;
    }
    return true;
  }

  async #confirm(session: ClientSession): Promise<void> {
    const wasRolledBack = (error: unknown): boolean =>
      wasRefused(error) && (hasLabel(error, 'TransientTransactionError') || isTooLarge(error));
    try {
      await this.connection.retrying(
        () => pTimeout(session.commitTransaction(), { milliseconds: this.connection.deadlines.commandMs }),
        (error) => isTransient(error) && !wasRolledBack(error),
      );
    } catch (error) {
      throw wasRolledBack(error) ? error : failure('outcome-unknown', error);
    }
    this.connection.observe(session);
  }

  /** The driver's own `abortTransaction` hides a failure, which would leave the transaction open. */
  async #rollBack(session: ClientSession): Promise<void> {
    try {
      await this.connection.send(session, { abortTransaction: 1 }, { admin: true });
    } catch (error) {
      if (!hasServerCode(error, NO_SUCH_TRANSACTION)) throw error;
    }
  }
}

function* toStatements({ guards = [], writes = [] }: Commit, insertAs: 'insert' | 'upsert'): Generator<Statement> {
  yield* guards.flatMap(guardStatements);
  yield* writeStatements(writes, insertAs);
}

export function countWrites({ guards = [], writes = [] }: Commit): number {
  return writes.reduce(
    (sum, { inserts = [], updates = [], deletes = [] }) => sum + inserts.length + updates.length + deletes.length,
    guards.length,
  );
}
