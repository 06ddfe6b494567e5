import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MongoClient, type Document } from 'mongodb';
import pRetry, { AbortError } from 'p-retry';
import { freePort } from './free-port.js';
import { mongodbProgram } from './mongodb-programs.js';

export interface Deployment {
  /** Names no database; see `withDatabase`. */
  readonly url: string;
  stop(): Promise<void>;
}

export interface ReplicaSet extends Deployment {
  readonly name: string;
  readonly members: readonly Server[];
  /** Waits until there is one. */
  primary(): Promise<Server>;
  /** Resolves once another member has taken over. */
  stepDown(): Promise<void>;
}

export interface Cluster extends Deployment {
  readonly shards: readonly ReplicaSet[];
}

export interface ServerOptions {
  readonly cacheGB?: number;
  /** More arguments for each `mongod`. */
  readonly args?: readonly string[];
}

const PATIENTLY = { retries: Infinity, factor: 1, minTimeout: 50, maxRetryTime: 180_000 };

/** One `mongod` or `mongos` on a free loopback port, with its files in a temporary folder. */
export class Server implements Deployment {
  readonly #folder = mkdtempSync(join(tmpdir(), 'indextable-mongodb-'));
  readonly #killOnExit = () => void this.#child?.kill('SIGKILL');
  #child?: ChildProcess;

  constructor(
    private readonly program: 'mongod' | 'mongos',
    readonly port: number,
    private readonly args: readonly string[],
  ) {}

  get host(): string {
    return `127.0.0.1:${this.port}`;
  }

  get url(): string {
    return `mongodb://${this.host}/?directConnection=true`;
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  /** Starts it again on the same port and data, killing it first if it runs. */
  async restart(): Promise<void> {
    await this.kill();
    const log = join(this.#folder, 'server.log');
    const args = [
      ...['--port', String(this.port), '--bind_ip', '127.0.0.1', '--logpath', log, '--logappend', '--quiet'],
      ...['--setParameter', 'enableTestCommands=1', '--setParameter', 'diagnosticDataCollectionEnabled=false'],
      ...(process.platform === 'win32' ? [] : ['--nounixsocket']),
      ...(this.program === 'mongod' ? ['--dbpath', this.#folder] : []),
      ...this.args,
    ];
    const child = (this.#child = spawn(mongodbProgram(this.program), args, { stdio: 'ignore' }));
    process.once('exit', this.#killOnExit);
    await once(child, 'spawn');
    await pRetry(() => {
      if (child.exitCode === null && child.signalCode === null) return this.command({ ping: 1 });
      throw new AbortError(`${this.program} exited:\n${readFileSync(log, 'utf8').slice(-2_000)}`);
    }, PATIENTLY);
  }

  async kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    const child = this.#child;
    if (child?.pid !== undefined && child.exitCode === null && child.signalCode === null) {
      child.kill(signal);
      await once(child, 'exit');
    }
    process.off('exit', this.#killOnExit);
  }

  async stop(): Promise<void> {
    await this.kill();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  /** Runs a command on this server's `admin` database. */
  async command(command: Document): Promise<Document> {
    const client = new MongoClient(this.url, { serverSelectionTimeoutMS: 300, socketTimeoutMS: 30_000 });
    try {
      return await client.db('admin').command(command);
    } finally {
      await client.close();
    }
  }
}

export function startStandalone({ cacheGB = 0.5, args = [] }: ServerOptions = {}): Promise<Server> {
  return startServer('mongod', ['--wiredTigerCacheSizeGB', String(cacheGB), ...args]);
}

export function startReplicaSet(
  size = 1,
  { name = 'rs0', cacheGB = 1, oplogMB = 1024, args = [] }: ServerOptions & { name?: string; oplogMB?: number } = {},
): Promise<ReplicaSet> {
  return startAll(async (track, stop) => {
    const options = { cacheGB, args: ['--replSet', name, '--oplogSize', String(oplogMB), ...args] };
    const members = await Promise.all(Array.from({ length: size }, () => track(startStandalone(options))));
    await members[0]!.command({
      replSetInitiate: {
        _id: name,
        configsvr: args.includes('--configsvr'),
        members: members.map(({ host }, _id) => ({ _id, host })),
        settings: { electionTimeoutMillis: 1_500, heartbeatIntervalMillis: 300, catchUpTimeoutMillis: 1_000 },
      },
    });
    const writable = async (member: Server) => {
      if ((await member.command({ hello: 1 })).isWritablePrimary) return member;
      throw new Error(`${member.host} is not the primary`);
    };
    const primary = () => pRetry(() => Promise.any(members.map(writable)), PATIENTLY);
    const stepDown = async () => {
      const command = { replSetStepDown: 3, secondaryCatchUpPeriodSecs: 2 };
      await pRetry(async () => (await primary()).command(command), PATIENTLY);
      await primary();
    };
    await primary();
    const url = `mongodb://${members.map(({ host }) => host).join(',')}/?replicaSet=${name}`;
    return { name, url, members, primary, stepDown, stop };
  });
}

/** Single-member shards behind one `mongos`. */
export function startCluster({
  shards: count = 3,
  port,
  args = [],
}: { shards?: number; port?: number; args?: readonly string[] } = {}): Promise<Cluster> {
  return startAll(async (track, stop) => {
    const start = (name: string, role: string) =>
      track(startReplicaSet(1, { name, cacheGB: 0.5, args: [role, ...args] }));
    const address = ({ name, members }: ReplicaSet) => `${name}/${members[0]!.host}`;
    const [config, ...shards] = await Promise.all([
      start('config', '--configsvr'),
      ...Array.from({ length: count }, (_, at) => start(`shard${at}`, '--shardsvr')),
    ]);
    const router = await track(startServer('mongos', ['--configdb', address(config), ...args], port));
    for (const shard of shards) await router.command({ addShard: address(shard), name: shard.name });
    return { url: `mongodb://${router.host}/`, shards, stop };
  });
}

export function withDatabase(url: string, database: string): string {
  return url.replace(/^([^/]*\/\/[^/?]*)[^?]*/, `$1/${database}`);
}

async function startServer(program: 'mongod' | 'mongos', args: string[], port?: number): Promise<Server> {
  const server = new Server(program, port ?? (await freePort()), args);
  return startAll(async (track) => {
    await track(Promise.resolve(server));
    await server.restart();
    return server;
  });
}

type Track = <Part extends Deployment>(part: Promise<Part>) => Promise<Part>;

/** Stops the parts that did start if the whole does not. */
async function startAll<Whole>(start: (track: Track, stop: () => Promise<void>) => Promise<Whole>): Promise<Whole> {
  const parts: Promise<Deployment>[] = [];
  const stop = async () => void (await Promise.allSettled(parts.map(async (part) => (await part).stop())));
  try {
    return await start((part) => (parts.push(part), part), stop);
  } catch (error) {
    await stop();
    throw error;
  }
}
