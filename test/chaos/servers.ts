import { join } from 'node:path';
import { spawnLogServer } from '../support/log-server/spawn-log-server.js';
import { startReplicaSet, withDatabase, type ReplicaSet } from '../support/mongodb-servers.js';
import { startProxy, type TcpProxy } from '../support/tcp-proxy.js';
import { startSocksServer } from './socks-server.js';

export interface Setting {
  readonly store: 'mongodb' | 'embedded';
  readonly log: 'built-in' | 'eventstoredb';
  /** The size of the replica set. */
  readonly members: number;
}

/** One process's way to the servers. */
export interface Route {
  readonly store: string;
  readonly log?: string;
  readonly proxies: readonly TcpProxy[];
}

export interface Servers {
  readonly replicaSet?: ReplicaSet;
  readonly direct: { readonly store: string; readonly log?: string };
  route(): Promise<Route>;
}

export type Defer = (cleanUp: () => unknown) => void;

export async function startServers(setting: Setting, folder: string, defer: Defer): Promise<Servers> {
  const track = <Part extends { stop(): unknown }>(part: Part) => (defer(() => part.stop()), part);
  const replicaSet =
    setting.store === 'mongodb' ? track(await startReplicaSet(setting.members, { cacheGB: 0.5 })) : undefined;
  const socks = replicaSet && track(await startSocksServer(replicaSet.members.map(({ port }) => port)));
  const log = setting.log === 'eventstoredb' ? track(await spawnLogServer()).url : undefined;
  const store = replicaSet ? withDatabase(replicaSet.url, 'chaos') : join(folder, 'store');

  const route = async (): Promise<Route> => {
    const toStore = socks && (await startProxy(socks));
    const toLog = log === undefined ? undefined : await startProxy({ port: Number(new URL(log).port) });
    const proxies = [toStore, toLog].filter((proxy) => proxy !== undefined);
    for (const proxy of proxies) defer(() => proxy.close());
    return {
      // The URL asks for what would lose writes in a failover, and must be overruled.
      store: toStore ? `${store}&w=1&readPreference=secondary&proxyHost=127.0.0.1&proxyPort=${toStore.port}` : store,
      log: toLog && log?.replace(/:\d+/, `:${toLog.port}`),
      proxies,
    };
  };
  return { replicaSet, direct: { store, log }, route };
}
