import pRetry, { type Options } from 'p-retry';
import pTimeout from 'p-timeout';
import { IndexTableError } from '../../errors.js';
import { NO_STREAM, type LogEvent } from '../event-log.js';
import { hasType, unavailable } from './client-errors.js';
import type { AppendResult, CallOptions, Delivery, EventStoreClient, ProposedEvent } from './client.js';
import { Inbox } from './inbox.js';

export interface ConnectionSettings {
  readonly description: string;
  readonly credentials?: CallOptions['credentials'];
  readonly deadline?: number;
}

export type Call = (client: EventStoreClient, options: CallOptions) => Delivery;
type Batches = AsyncGenerator<readonly LogEvent[], void>;

const DEFAULT_DEADLINE = 10_000;
/** A follower names the leader, and the client sends its next call there. */
const REDIRECT: Options = { retries: 2, minTimeout: 10, shouldRetry: ({ error }) => hasType(error, 'not-leader') };

/** Makes the client's calls safe: each goes to the leader, has a deadline, and is released when left or closed. */
export class Connection {
  readonly description: string;
  /** How long the server may stay silent when it owes an answer, in milliseconds. */
  readonly deadline: number;
  readonly #client: EventStoreClient;
  readonly #writer: EventStoreClient;
  readonly #options: CallOptions;
  readonly #inboxes = new Set<Inbox>();
  #closed: IndexTableError | undefined;

  constructor(client: EventStoreClient, { description, credentials, deadline = DEFAULT_DEADLINE }: ConnectionSettings) {
    this.description = description;
    this.deadline = deadline;
    this.#client = client;
    this.#writer = withoutBatchAppend(client);
    this.#options = { requiresLeader: true, credentials, deadline };
  }

  /** One try. Throws the client's own errors, from which the caller tells what became of the events. */
  async append(stream: string, expected: number, events: ProposedEvent[]): Promise<AppendResult> {
    if (this.#closed) throw this.#closed;
    const revision = expected === NO_STREAM ? 'no_stream' : BigInt(expected);
    const options = { ...this.#options, expectedRevision: revision, streamState: revision } as const;
    // The client's own deadline starts only once it has discovered a node.
    return pTimeout(this.#writer.appendToStream(stream, events, options), { milliseconds: this.deadline });
  }

  /** The non-empty batches of a read. */
  async *read(call: Call, signal?: AbortSignal): Batches {
    for await (const batch of this.listen(call, this.deadline, signal)) {
      if (batch.length === 0) throw this.silent();
      yield batch;
    }
  }

  /** The batches of a call, with an empty one for every `patience` milliseconds of silence. */
  async *listen(call: Call, patience: number, signal?: AbortSignal): Batches {
    const start = async (): Promise<[IteratorResult<readonly LogEvent[], void>, Batches]> => {
      const batches = this.#batches(call, patience, signal);
      return [await batches.next(), batches];
    };
    const [first, rest] = await pRetry(start, REDIRECT);
    try {
      if (!first.done) yield first.value;
      yield* rest;
    } finally {
      await rest.return();
    }
  }

  silent(): IndexTableError {
    return this.unavailable(`it did not answer within ${this.deadline} ms.`);
  }

  unavailable(cause: unknown): IndexTableError {
    return unavailable(this.description, cause);
  }

  /** Ends our calls only: the client may be the user's, and an idle one keeps no process alive. */
  close(): void {
    this.#closed ??= new IndexTableError('closed', 'The log is closed.');
    for (const inbox of this.#inboxes) inbox.release(this.#closed);
    this.#inboxes.clear();
  }

  async *#batches(call: Call, patience: number, signal?: AbortSignal): Batches {
    if (this.#closed) throw this.#closed;
    let inbox: Inbox | undefined;
    const abort = (): void => inbox?.release(signal?.reason);
    try {
      signal?.throwIfAborted();
      signal?.addEventListener('abort', abort);
      this.#inboxes.add((inbox = new Inbox(call(this.#client, this.#options))));
      for (let batch = await inbox.take(patience); batch !== 'ended'; batch = await inbox.take(patience)) yield batch;
    } catch (error) {
      throw this.unavailable(error);
    } finally {
      signal?.removeEventListener('abort', abort);
      if (inbox && this.#inboxes.delete(inbox)) inbox.release();
    }
  }
}

/**
 * A view of the client that finds no optional server features, and so sends each append as a call of its own.
 * Its BatchAppend has no deadline, and shares state across the process, so that one client's failure crashes another's
 * append. Per-call credentials avoid it too, but we do not know those of a user's client.
 */
function withoutBatchAppend(client: EventStoreClient): EventStoreClient {
  const supportsNothing = (): Promise<boolean> => Promise.resolve(false);
  return new Proxy(client, {
    get: (target, key): unknown => (key === 'supports' ? supportsNothing : Reflect.get(target, key)),
  });
}
