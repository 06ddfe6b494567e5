import { once } from 'node:events';
import { Agent, createServer, request, type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { connectionStringAt } from './azurite.js';
import { limitPassedBy } from './service-limits.js';

export interface Request {
  readonly kind: 'query' | 'transaction' | 'delete-entity' | 'create-table' | 'delete-table';
  /** The service's name for it. */
  readonly table: string;
  readonly filter: string;
  readonly body: string;
}

/**
 * - `empty`: a query gets no entities, and a continuation.
 * - `busy`: 503, and nothing happens.
 * - `timed-out`: it happens, and gets 500.
 * - `lost-reply` and `lost-request`: the connection breaks, after or before it happens.
 */
export type Mishap = 'empty' | 'busy' | 'timed-out' | 'lost-reply' | 'lost-request';

export interface ServiceProxy {
  readonly port: number;
  readonly connectionString: string;
  /** Sees each request, and may hold it back for as long as it likes. */
  onRequest: (request: Request) => Mishap | undefined | void | Promise<Mishap | undefined | void>;
  /** For how long a deleted table's name cannot be used. */
  deletingMs: number;
  close(): Promise<void>;
}

interface Reply {
  readonly status: number;
  readonly headers: OutgoingHttpHeaders;
  readonly body: Buffer | string;
}

/** The continuation of a query that has given nothing yet. */
const FROM_THE_START = 'from-the-start';
const JSON_TYPE = { 'content-type': 'application/json;odata=minimalmetadata;charset=utf-8' };

/** Stands before an Azurite that the test started, and adds what the real service does and the emulator does not. */
export async function startServiceProxy(azurite: { port: number }): Promise<ServiceProxy> {
  // Azurite closes a connection that is idle for five seconds, which must not meet a request on its way.
  const agent = new Agent({ keepAlive: true, timeout: 1_000 });
  const deletedAt = new Map<string, number>();

  const answer = async (incoming: IncomingMessage): Promise<Reply | undefined> => {
    const [url, body] = [new URL(incoming.url!, 'http://127.0.0.1'), await buffer(incoming)];
    const seen = describe(incoming.method!, url, String(body));
    const mishap = await proxy.onRequest(seen);
    const limit = limitPassedBy(seen.filter, body);
    const isDeleting = performance.now() < (deletedAt.get(seen.table) ?? -Infinity) + proxy.deletingMs;
    if (mishap === 'lost-request') return undefined;
    if (mishap === 'busy') return refusal(503, 'ServerBusy');
    if (limit) return refusal(limit === 'RequestBodyTooLarge' ? 413 : 400, limit);
    if (isDeleting && seen.kind === 'create-table') return refusal(409, 'TableBeingDeleted');
    if (mishap === 'empty' && seen.kind === 'query') return emptyReply(url);

    const path = incoming.url!.replace(new RegExp(`&Next(Partition|Row)Key=${FROM_THE_START}`, 'g'), '');
    const { method, headers } = incoming;
    const outgoing = request({ host: '127.0.0.1', port: azurite.port, method, path, headers, agent }).end(body);
    const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
    const reply = { status: response.statusCode!, headers: response.headers, body: await buffer(response) };
    if (seen.kind === 'delete-table' && reply.status === 204) deletedAt.set(seen.table, performance.now());
    if (mishap === 'lost-reply') return undefined;
    return mishap === 'timed-out' ? refusal(500, 'OperationTimedOut') : withNulls(reply, url);
  };

  const server = createServer({ maxHeaderSize: 32 * 1024, keepAliveTimeout: 0 }, async (incoming, response) => {
    const reply = await answer(incoming).catch(() => undefined);
    if (!reply) return response.destroy();
    const { 'content-length': _, 'keep-alive': __, ...headers } = reply.headers;
    response.writeHead(reply.status, headers).end(reply.body);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  const proxy: ServiceProxy = {
    port,
    connectionString: connectionStringAt(port),
    onRequest: () => undefined,
    deletingMs: 0,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      agent.destroy();
      await closed;
    },
  };
  return proxy;
}

function describe(method: string, { pathname, searchParams }: URL, body: string): Request {
  const [, name = '', argument = ''] = /^\/\w+\/([\w$]+)(.*)/.exec(decodeURIComponent(pathname)) ?? [];
  const of = (kind: Request['kind'], table = name) => ({
    kind,
    table,
    filter: searchParams.get('$filter') ?? '',
    body,
  });
  if (name === '$batch') return of('transaction', / http:\/\/[^/]+\/\w+\/(\w+)/.exec(body)?.[1]);
  if (name !== 'Tables') return of(method === 'GET' ? 'query' : 'delete-entity');
  return method === 'POST' ? of('create-table', JSON.parse(body).TableName) : of('delete-table', argument.slice(2, -2));
}

function refusal(status: number, code: string): Reply {
  const body = JSON.stringify({
    'odata.error': { code, message: { lang: 'en-US', value: `The proxy says ${code}.` } },
  });
  return { status, headers: { ...JSON_TYPE, 'x-ms-error-code': code }, body };
}

function emptyReply({ searchParams }: URL): Reply {
  const continuation = ['PartitionKey', 'RowKey'].map((key) => [
    `x-ms-continuation-Next${key}`,
    searchParams.get(`Next${key}`) ?? FROM_THE_START,
  ]);
  return { status: 200, headers: { ...JSON_TYPE, ...Object.fromEntries(continuation) }, body: '{"value":[]}' };
}

/** The service gives `null` for a selected property that an entity lacks. */
function withNulls(reply: Reply, { searchParams }: URL): Reply {
  const selected = searchParams.get('$select')?.split(',');
  if (!selected || reply.status !== 200) return reply;
  const nulls = Object.fromEntries(selected.map((name) => [name, null]));
  const value = JSON.parse(String(reply.body)).value.map((entity: object) => ({ ...nulls, ...entity }));
  return { ...reply, body: JSON.stringify({ value }) };
}
