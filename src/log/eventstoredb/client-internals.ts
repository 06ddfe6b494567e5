// Every use of the clients' protected members is here. Each acts on a view of the client or on one call of ours, so
// the user's own calls are as they were.
import type { Readable } from 'node:stream';
import { IndexTableError } from '../../errors.js';
import type { EventStoreClient, RecordedEvent, StoredBytes, Subscription } from './client.js';

interface Internals {
  supports(): Promise<boolean>;
  GRPCStreamCreator(service: unknown, name: string, start: (stub: Reader) => unknown): unknown;
  execute(service: unknown, name: string, start: (stub: Writer) => unknown): unknown;
}

interface Reader {
  read(request: { getOptions(): ReadRequestOptions }, ...rest: unknown[]): unknown;
}

interface ReadRequestOptions {
  setCount(count: string): void;
  setReadDirection(direction: number): void;
}

interface Writer {
  append(
    headers: CallHeaders,
    options: { deadline?: Date },
    onReply: unknown,
  ): { write(request: AppendRequest, ...rest: unknown[]): boolean };
}

interface CallHeaders {
  set(name: string, value: string): void;
}

interface AppendRequest {
  getProposedMessage(): { setData(data: Uint8Array): void } | undefined;
}

interface Converting {
  convertGrpcEvent?: (message: { getEvent(): StoredBytes | undefined }) => Delivered;
}

export interface Extent {
  readonly direction: 'forwards' | 'backwards';
  readonly maxCount: number;
}

/** A stream of `Delivered` objects. */
export type Delivery = Subscription & Readable;

export interface Delivered {
  readonly event?: RecordedEvent;
  readonly stored?: StoredBytes;
}

type Subscribe = (client: EventStoreClient) => Subscription;

const DIRECTIONS = { forwards: 0, backwards: 1 };
/** The header has room for eight digits. */
const LONGEST_TIMEOUT_MS = 99_999_999;
const MEMBERS = ['appendToStream', 'subscribeToAll', 'subscribeToStream', 'GRPCStreamCreator', 'execute'];

export function checkClient(client: EventStoreClient): void {
  if (!MEMBERS.every((member) => typeof Reflect.get(Object(client), member) === 'function')) throw notAClient();
}

/**
 * Starts a subscription whose events keep their stored bytes beside what the client parses, which may be rounded.
 *
 * With an extent it is a plain read, which the protocol asks for with the same request. The newer package's own reads
 * are native code that cannot be cancelled, hides why a read failed, and stalls every read while a few are paused.
 */
export function startCall(client: EventStoreClient, subscribe: Subscribe, extent?: Extent): Delivery {
  let isThroughView = false;
  const view = viewOf(client, {
    GRPCStreamCreator(service, name, start) {
      isThroughView = true;
      return internalsOf(client).GRPCStreamCreator(service, name, (stub) =>
        start(extent ? reading(stub, extent) : stub),
      );
    },
  });
  const subscription = subscribe(view) as Delivery & Converting;
  const convert = subscription.convertGrpcEvent;
  if (!isThroughView || !convert) {
    subscription.on('error', ignore).unsubscribe().catch(ignore);
    throw notAClient();
  }
  subscription.convertGrpcEvent = (message) => ({ event: convert(message).event, stored: message.getEvent() });
  return subscription;
}

/**
 * A view of the client for one append, which stores `exactJson[n]`, where there is one, as the data of event n.
 * It passes the deadline on to the server, and never cancels the call.
 *
 * It finds no optional server features, and so sends the append as a call of its own. The client's BatchAppend has no
 * deadline, and shares state across the process, so that one client's failure crashes another's append. Per-call
 * credentials avoid it too, but we do not know those of a user's client.
 */
export function writerOf(client: EventStoreClient, exactJson: readonly (string | undefined)[]): EventStoreClient {
  return viewOf(client, {
    supports: () => Promise.resolve(false),
    execute: (service, name, start) =>
      internalsOf(client).execute(service, name, (stub) => start(writing(stub, exactJson))),
  });
}

function reading(stub: Reader, { direction, maxCount }: Extent): Reader {
  return {
    read(request, ...rest) {
      // A request holds either a count or a subscription, so setting one clears the other.
      request.getOptions().setCount(String(maxCount));
      request.getOptions().setReadDirection(DIRECTIONS[direction]);
      return stub.read(request, ...rest);
    },
  };
}

function writing(stub: Writer, exactJson: readonly (string | undefined)[]): Writer {
  return {
    append(headers, { deadline, ...options }, onReply) {
      // Only the server may give up. Node ends a request before it cancels it, so the events sent by then could be
      // taken for the whole append.
      const ms = Math.min(Math.max(1, (deadline?.getTime() ?? Infinity) - Date.now()), LONGEST_TIMEOUT_MS);
      headers.set('grpc-timeout', `${ms}m`);
      const call = stub.append(headers, options, onReply);
      const write = call.write.bind(call);
      let written = 0;
      call.write = (request, ...rest) => {
        const event = request.getProposedMessage();
        const json = event && exactJson[written++];
        if (json) event.setData(Buffer.from(json));
        return write(request, ...rest);
      };
      return call;
    },
  };
}

function viewOf(client: EventStoreClient, overrides: Partial<Internals>): EventStoreClient {
  return new Proxy(client, {
    get: (target, key): unknown => Reflect.get(Object.hasOwn(overrides, key) ? overrides : target, key),
  });
}

function internalsOf(client: EventStoreClient): Internals {
  return client as EventStoreClient & Internals;
}

function notAClient(): IndexTableError {
  const message =
    'The log must be a URL, an EventStoreDBClient 6.2 or a KurrentDBClient 1.x, and no wrapper around one.';
  return new IndexTableError('invalid-setup', message);
}

function ignore(): void {}
