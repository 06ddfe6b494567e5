import { Timestamp, type ClientSession, type ClusterTime, type Db, type Document } from 'mongodb';
import pRetry from 'p-retry';
import { TimeoutError } from 'p-timeout';
import type { Table } from '../store.js';
import { storeClosed } from '../store-closed.js';
import { isTransient } from './failures.js';
import { throwWriteError, type WriteReply } from './replies.js';
import { Sessions } from './sessions.js';

export interface Deadlines {
  /** How long one command may go unanswered before its socket counts as stalled. */
  readonly commandMs: number;
  /** How long a call goes on retrying: enough to ride out a failover. */
  readonly retryMs: number;
}

export const DEADLINES: Deadlines = { commandMs: 10_000, retryMs: 25_000 };
export const DURABLE = { w: 'majority', j: true } as const;

export interface SendOptions {
  readonly admin?: boolean;
  readonly timeoutMs?: number;
  readonly giveUp?: AbortController;
}

/**
 * Sends raw commands, which inherit no setting from a URL or a user's `Db`, and skip the driver's cursors and bulk
 * builders. Remembers the latest time it has seen, so that no read goes back before it.
 */
export class Connection {
  /** Whether the server is a `mongos`; learnt during set-up. */
  isSharded = false;
  readonly sessions: Sessions;
  readonly #admin: Db;
  readonly #inFlight = new Set<AbortController>();
  #isClosed = false;
  #latest?: { readonly time: bigint; readonly clusterTime?: ClusterTime };

  constructor(
    readonly db: Db,
    processId: string,
    readonly deadlines: Deadlines,
  ) {
    this.#admin = db.client.db('admin');
    this.sessions = new Sessions(db.client, processId);
  }

  /** Reads durable data, no older than anything seen before. */
  read<Result>({ spread, isVolatile }: Omit<Table, 'name'>, command: Document, options?: SendOptions): Promise<Result> {
    if (isVolatile) return this.run(command, options);
    return this.retrying(() =>
      this.withSession(async (session) => {
        const readConcern = {
          level: 'majority',
          ...(this.#latest && { afterClusterTime: new Timestamp(this.#latest.time) }),
        };
        const maxTimeMS = options?.timeoutMs ?? this.deadlines.commandMs;
        const reply = await this.send<Result>(session, { ...command, readConcern, maxTimeMS }, options);
        // A shard catches up with a later time by writing a no-op, which gives it a later time still. Were that
        // remembered, idle shards would leapfrog for ever, and most reads would wait for a flush.
        if (!this.isSharded || spread === 'none') this.observe(session);
        return reply;
      }),
    );
  }

  /** Makes a durable write that is safe to repeat. */
  write(command: Document, toleratedCode?: number): Promise<void> {
    return this.retrying(() =>
      this.withSession(async (session) => {
        const reply = await this.send<WriteReply>(session, { ...command, writeConcern: DURABLE });
        throwWriteError(reply, toleratedCode);
        this.observe(session);
      }),
    );
  }

  /** Runs any other command that is safe to repeat. */
  run<Result>(command: Document, options?: SendOptions): Promise<Result> {
    return this.retrying(() => this.withSession((session) => this.send<Result>(session, command, options)));
  }

  /** Sends a command once. Giving up on it closes its socket. */
  async send<Result>(session: ClientSession, command: Document, options: SendOptions = {}): Promise<Result> {
    this.#assertOpen();
    const { admin = false, timeoutMs = this.deadlines.commandMs, giveUp = new AbortController() } = options;
    const timer = setTimeout(() => giveUp.abort(new TimeoutError()), timeoutMs);
    this.#inFlight.add(giveUp);
    try {
      return (await (admin ? this.#admin : this.db).command(command, {
        session,
        signal: giveUp.signal,
        readPreference: 'primary',
        // What a person stored by hand must not fail a read.
        bsonRegExp: true,
        enableUtf8Validation: false,
      })) as Result;
    } catch (error) {
      throw giveUp.signal.aborted ? giveUp.signal.reason : error;
    } finally {
      clearTimeout(timer);
      this.#inFlight.delete(giveUp);
    }
  }

  retrying<Result>(
    attempt: () => Promise<Result>,
    shouldRetry = isTransient,
    forMs = this.deadlines.retryMs,
  ): Promise<Result> {
    return pRetry(attempt, {
      retries: Infinity,
      minTimeout: 2,
      maxTimeout: 250,
      randomize: true,
      maxRetryTime: forMs,
      shouldRetry: ({ error }) => !this.#isClosed && shouldRetry(error),
    });
  }

  async withSession<Result>(use: (session: ClientSession) => Promise<Result>): Promise<Result> {
    this.#assertOpen();
    const session = this.sessions.take();
    if (this.#latest?.clusterTime) session.advanceClusterTime(this.#latest.clusterTime);
    try {
      const result = await use(session);
      if (session.inTransaction() || this.#isClosed) this.sessions.discard(session);
      else this.sessions.giveBack(session);
      return result;
    } catch (error) {
      this.sessions.discard(session);
      throw error;
    }
  }

  /** Only after a majority read or a durable write: any other time would make reads wait for a flush. */
  observe({ operationTime, clusterTime }: ClientSession): void {
    const time = operationTime?.toBigInt() ?? 0n;
    if (time > (this.#latest?.time ?? 0n)) this.#latest = { time, clusterTime };
  }

  close(): void {
    this.#isClosed = true;
    for (const giveUp of this.#inFlight) giveUp.abort(storeClosed());
    this.sessions.close();
  }

  #assertOpen(): void {
    if (this.#isClosed) throw storeClosed();
  }
}
