import { join } from 'node:path';
import { connectionStringAt, startAzurite } from '../support/azure/azurite.js';
import { startServiceProxy, type Mishap } from '../support/azure/service-proxy.js';
import { spawnLogServer } from '../support/log-server/spawn-log-server.js';
import { startReplicaSet, withDatabase, type ReplicaSet } from '../support/mongodb-servers.js';
import { startProxy, type TcpProxy } from '../support/tcp-proxy.js';
import { Dice } from './dice.js';
import { startSocksServer } from './socks-server.js';

export interface Setting {
  readonly store: 'mongodb' | 'embedded' | 'azure';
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

const MISHAPS: Mishap[] = ['empty', 'empty', 'busy', 'timed-out'];
const REQUESTS_PER_MISHAP = 100;

/** The players' requests also meet the mishaps of the real service, and its wait for a deleted name. */
async function startAzure(defer: Defer): Promise<{ port: number; direct: string }> {
  const azurite = await startAzurite();
  defer(azurite.stop);
  const [proxy, dice] = [await startServiceProxy(azurite), new Dice('mishaps')];
  defer(proxy.close);
  proxy.deletingMs = 40_000;
  proxy.onRequest = () => (dice.oneIn(REQUESTS_PER_MISHAP) ? dice.pick(MISHAPS) : undefined);
  return { port: proxy.port, direct: connectionStringAt(azurite.port) };
}

export async function startServers(setting: Setting, folder: string, defer: Defer): Promise<Servers> {
  const track = <Part extends { stop(): unknown }>(part: Part) => (defer(() => part.stop()), part);
  const replicaSet =
    setting.store === 'mongodb' ? track(await startReplicaSet(setting.members, { cacheGB: 0.5 })) : undefined;
  const socks = replicaSet && track(await startSocksServer(replicaSet.members.map(({ port }) => port)));
  const log = setting.log === 'eventstoredb' ? track(await spawnLogServer()).url : undefined;
  const azure = setting.store === 'azure' ? await startAzure(defer) : undefined;
  const store = replicaSet ? withDatabase(replicaSet.url, 'chaos') : (azure?.direct ?? join(folder, 'store'));

  const route = async (): Promise<Route> => {
    const toStore = socks && (await startProxy(socks));
    const toLog = log === undefined ? undefined : await startProxy({ port: Number(new URL(log).port) });
    const toAzure = azure && (await startProxy(azure));
    const proxies = [toStore, toAzure, toLog].filter((proxy) => proxy !== undefined);
    for (const proxy of proxies) defer(() => proxy.close());
    return {
      // The URL asks for what would lose writes in a failover, and must be overruled.
      store: toStore ? `${store}&w=1&readPreference=secondary&proxyHost=127.0.0.1&proxyPort=${toStore.port}` : store,
      ...(toAzure && { store: connectionStringAt(toAzure.port) }),
      log: toLog && log?.replace(/:\d+/, `:${toLog.port}`),
      proxies,
    };
  };
  return { replicaSet, direct: { store, log }, route };
}
