import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { Server, ServerCredentials, type handleUnaryCall, type ServerWritableStream } from '@grpc/grpc-js';
import { batchAppend } from './batch-append.js';
import { Database } from './database.js';
import { Faults } from './faults.js';
import { admit, type Counts, type Node, type NodeOptions } from './node.js';
import { serveRead } from './read-call.js';
import type { Refusal } from './refusals.js';
import { features, featuresRpc, gossip, gossipRpc, shared, streamsRpc, type streams } from './stubs.js';
import { append, deletion } from './writes.js';

export interface LogServerOptions extends NodeOptions {
  readonly port?: number;
  readonly tls?: { readonly cert: Buffer; readonly key: Buffer };
  /** Another server's, to act as a second node of its cluster. */
  readonly database?: Database;
}

const HOST = '127.0.0.1';
const VERSION = '24.10.0';
const STREAMS_PER_CONNECTION = 100;
const METHODS = ['read', 'append', 'delete', 'tombstone', 'batchappend'];

/** Speaks enough of EventStoreDB's protocol to test against. It keeps everything in memory, and is no database. */
export class LogServer implements Node {
  readonly database: Database;
  readonly faults = new Faults();
  readonly counts: Counts = {
    append: 0,
    batchAppend: 0,
    read: 0,
    subscribe: 0,
    features: 0,
    openReads: 0,
    openAppends: 0,
    mostOpenCalls: 0,
    eventsSent: 0,
  };
  port: number;
  #server: Server | undefined;

  private constructor(readonly options: LogServerOptions) {
    this.database = options.database ?? new Database();
    this.port = options.port ?? 0;
  }

  static async start(options: LogServerOptions = {}): Promise<LogServer> {
    const server = new LogServer(options);
    await server.resume();
    return server;
  }

  get url(): string {
    return `esdb://${HOST}:${this.port}?tls=${Boolean(this.options.tls)}`;
  }

  /** Drops every connection. The events stay, for `resume`. */
  stop(): void {
    this.#server?.forceShutdown();
    this.#server = undefined;
  }

  /** Listens again, on the same port. */
  async resume(): Promise<void> {
    const server = (this.#server = new Server({
      'grpc.max_receive_message_length': -1,
      'grpc.max_concurrent_streams': STREAMS_PER_CONNECTION,
    }));
    const { StreamsService } = streamsRpc;
    server.addService(
      { ...StreamsService, read: { ...StreamsService.read, responseSerialize: (bytes: Buffer) => bytes } },
      {
        read: (call: ServerWritableStream<streams.ReadReq, Buffer>) => void serveRead(this, call),
        append: append(this),
        batchAppend: batchAppend(this),
        delete: deletion(this, 'softDelete'),
        tombstone: deletion(this, 'tombstone'),
      },
    );
    server.addService(featuresRpc.ServerFeaturesService, { getSupportedMethods: this.#features });
    server.addService(gossipRpc.GossipService, { read: this.#gossip });

    const { tls } = this.options;
    const credentials = tls
      ? ServerCredentials.createSsl(null, [{ cert_chain: tls.cert, private_key: tls.key }])
      : ServerCredentials.createInsecure();
    this.port = await promisify(server.bindAsync.bind(server))(`${HOST}:${this.port}`, credentials);
  }

  readonly #features: handleUnaryCall<shared.Empty, features.SupportedMethods> = ({ metadata }, respond) => {
    const methods = METHODS.map((name) =>
      new features.SupportedMethod().setServiceName('event_store.client.streams.streams').setMethodName(name),
    );
    try {
      if (admit(this, 'features', metadata) === 'hang') return;
      respond(null, new features.SupportedMethods().setEventStoreServerVersion(VERSION).setMethodsList(methods));
    } catch (error) {
      respond(error as Refusal);
    }
  };

  readonly #gossip: handleUnaryCall<shared.Empty, gossip.ClusterInfo> = (_, respond) => {
    const { LEADER, FOLLOWER } = gossip.MemberInfo.VNodeState;
    const { leaderPort = this.port } = this.faults;
    const members = [...new Set([leaderPort, this.port])].map((port) =>
      new gossip.MemberInfo()
        .setInstanceId(new shared.UUID().setString(randomUUID()))
        .setState(port === leaderPort ? LEADER : FOLLOWER)
        .setIsAlive(true)
        .setHttpEndPoint(new gossip.EndPoint().setAddress(HOST).setPort(port)),
    );
    respond(null, new gossip.ClusterInfo().setMembersList(members));
  };
}
