import { setMaxListeners } from 'node:events';
import pRetry from 'p-retry';
import pTimeout from 'p-timeout';
import { IndexTableError } from '../../errors.js';
import { NO_STREAM, type LogEvent } from '../event-log.js';
import type { AppendResult, CallOptions, EventStoreClient, ProposedEvent, Subscription } from './client.js';
import { hasType, unavailable, wasTurnedAway } from './client-errors.js';
import { startCall, writerOf, type Extent } from './client-internals.js';
import { Inbox } from './inbox.js';
import { Lane } from './lane.js';

export interface ConnectionSettings {
  readonly description: string;
  readonly credentials?: CallOptions['credentials'];
  readonly deadline?: number;
}

/** A subscription, or with an extent a read that starts at the same place. */
export interface Call {
  readonly start: (client: EventStoreClient, options: CallOptions) => Subscription;
  readonly extent?: Extent;
}

export type Batches = AsyncGenerator<readonly LogEvent[], void>;

/** About three seconds in all, which outlasts an election. */
export const BACKOFF = { retries: 6, minTimeout: 50 };

/**
 * A server takes 100 calls at once on a connection, and the client queues the rest while their deadlines run.
 * These add up to 84, which leaves room for live subscriptions and for the calls of a user who shares the client.
 */
export const MOST_CALLS = { appends: 32, streams: 24, bookmarks: 8, ranges: 4, keptOpen: 16 };

const DEFAULT_DEADLINE = 10_000;

/** Makes the client's calls safe: each goes to the leader, has a deadline, and is released when left or closed. */
export class Connection {
  readonly description: string;
  /** How long the server may stay silent when it owes an answer, in milliseconds. */
  readonly deadline: number;
  /** Apart, so that a burst or an outage of one kind of call holds up no other. */
  readonly lanes: Readonly<Record<'appends' | 'streams' | 'bookmarks' | 'ranges', Lane>>;
  /** The reads that have left their lane, and stay open while their consumers work. */
  readonly keptOpen = new Set<Batches>();
  readonly #client: EventStoreClient;
  readonly #options: CallOptions;
  readonly #inboxes = new Set<Inbox>();
  readonly #closing = new AbortController();

  constructor(client: EventStoreClient, { description, credentials, deadline = DEFAULT_DEADLINE }: ConnectionSettings) {
    this.description = description;
    this.deadline = deadline;
    this.#client = client;
    this.#options = { requiresLeader: true, credentials, deadline };
    const lane = (width: number): Lane => new Lane(width, deadline, () => this.silent());
    const { appends, streams, bookmarks, ranges } = MOST_CALLS;
    this.lanes = { appends: lane(appends), streams: lane(streams), bookmarks: lane(bookmarks), ranges: lane(ranges) };
    setMaxListeners(0, this.#closing.signal);
  }

  /** One try. Throws the client's own errors, from which the caller tells what became of the events. */
  async append(stream: string, expected: number, events: ProposedEvent[]): Promise<AppendResult> {
    this.#closing.signal.throwIfAborted();
    const revision = expected === NO_STREAM ? 'no_stream' : BigInt(expected);
    const options = { ...this.#options, expectedRevision: revision, streamState: revision } as const;
    const texts = events.map(({ exactJson }) => exactJson);
    const appended = writerOf(this.#client, texts).appendToStream(stream, events, options);
    // The call's deadline is left to the server, which may be out of reach.
    return pTimeout(appended, { milliseconds: this.deadline });
  }

  /** Deletes a stream for good, unless it is so already. */
  async tombstone(stream: string): Promise<void> {
    const send = (): Promise<unknown> =>
      pTimeout(this.#client.tombstoneStream(stream, this.#options), { milliseconds: this.deadline });
    await this.whenAdmitted(send).catch((error: unknown) => {
      if (!hasType(error, 'stream-deleted')) throw this.unavailable(error);
    });
  }

  /** The non-empty batches of one call. */
  async *read(call: Call, signal?: AbortSignal): Batches {
    for await (const batch of this.listen(call, this.deadline, signal)) {
      if (batch.length === 0) throw this.silent();
      yield batch;
    }
  }

  /** The batches of one call, with an empty one for every `patience` milliseconds of silence. */
  async *listen({ start, extent }: Call, patience: number, signal?: AbortSignal): Batches {
    this.#closing.signal.throwIfAborted();
    let inbox: Inbox | undefined;
    const abort = (): void => inbox?.release(signal?.reason);
    try {
      signal?.throwIfAborted();
      signal?.addEventListener('abort', abort);
      inbox = new Inbox(startCall(this.#client, (client) => start(client, this.#options), extent));
      this.#inboxes.add(inbox);
      for (let batch = await inbox.take(patience); batch !== 'ended'; batch = await inbox.take(patience)) yield batch;
    } catch (error) {
      throw this.unavailable(error);
    } finally {
      signal?.removeEventListener('abort', abort);
      if (inbox && this.#inboxes.delete(inbox)) inbox.release();
    }
  }

  /** Starts a read again while the server turns it away. A follower names the leader, and the client goes there next. */
  whenAdmitted<Result>(start: () => Promise<Result>): Promise<Result> {
    const { signal } = this.#closing;
    return pRetry(start, {
      ...BACKOFF,
      maxRetryTime: this.deadline,
      signal,
      shouldRetry: ({ error }) => wasTurnedAway(error),
    });
  }

  silent(): IndexTableError {
    return this.unavailable(`it did not answer within ${this.deadline} ms.`);
  }

  unavailable(cause: unknown): IndexTableError {
    return unavailable(this.description, cause);
  }

  /** Ends our calls only: the client may be the user's, and an idle one keeps no process alive. */
  close(): void {
    this.#closing.abort(new IndexTableError('closed', 'The log is closed.'));
    for (const inbox of this.#inboxes) inbox.release(this.#closing.signal.reason);
    this.#inboxes.clear();
  }
}
