import { randomUUID } from 'node:crypto';
import { TableClient } from '@azure/data-tables';
import { inject, onTestFinished } from 'vitest';
import { unpack } from '../../src/store/azure/items/packing.js';
import { openStore } from '../../src/store/azure/open-store.js';
import { connectionStringAt } from '../support/azure/azurite.js';
import { startServiceProxy, type Request } from '../support/azure/service-proxy.js';
import { azureTablesOf } from '../support/azure/tables-of.js';
import { withFreshPrefix } from '../support/stores.js';

export const azurite = { port: inject('azuritePort') };

/** A new store in the emulator. Each process of a test reaches it by a route of its own. */
export function freshStore() {
  const direct = withFreshPrefix(connectionStringAt(azurite.port));
  const prefix = direct.slice(direct.lastIndexOf('=') + 1);
  return {
    direct,
    prefix,
    async route() {
      const proxy = await startServiceProxy(azurite);
      onTestFinished(() => proxy.close());
      return Object.assign(proxy, { store: `${proxy.connectionString};TablePrefix=${prefix}` });
    },
    tableNames: () => azureTablesOf(direct),
    async entities() {
      const all: ({ table: string; rowKey: string } & Record<string, unknown>)[] = [];
      for (const table of await this.tableNames()) {
        const client = TableClient.fromConnectionString(direct, table, { allowInsecureConnection: true });
        for await (const entity of client.listEntities()) all.push({ ...entity, table, rowKey: entity.rowKey! });
      }
      return all;
    },
    /** Of every entity of any kind, with what is packed in them unpacked. */
    async texts() {
      const all = await this.entities();
      const packed = new Map<string, object[]>();
      for (const entity of all.filter(({ Packed0 }) => Packed0)) {
        const name = `${entity.table} ${entity.rowKey.replace(/^((plan|piece):.*):\d+$/, '$1')}`;
        packed.set(name, [...(packed.get(name) ?? []), entity]);
      }
      const plain = all.map((entity) =>
        Object.values(entity)
          .filter((each) => typeof each === 'string')
          .join(' '),
      );
      return [...plain, ...[...packed.values()].map(unpack)];
    },
  };
}

export type Route = Awaited<ReturnType<ReturnType<typeof freshStore>['route']>>;

/** The port itself, with little patience for other processes. */
export async function openPort(target: string, times: Parameters<typeof openStore>[2] = {}) {
  const store = await openStore(target, { processId: randomUUID() }, { writerMs: 50, ...times });
  onTestFinished(() => store.close());
  return store;
}

/** Lets `count` more requests through, and holds the later ones until `wake`. Counting starts where `isFirst` says. */
export function stallAfter(route: Route, count: number, isFirst = (_: Request) => true) {
  let [left, hasBegun] = [count, false];
  let [onStalled, wake] = [() => {}, () => {}];
  const stalled = new Promise<void>((resolve) => (onStalled = resolve));
  const woken = new Promise<void>((resolve) => (wake = resolve));
  route.onRequest = (request) => ((hasBegun ||= isFirst(request)) && left-- <= 0 ? (onStalled(), woken) : undefined);
  onTestFinished(wake);
  return { stalled, wake };
}

export async function requestsOf(route: Route, work: () => Promise<unknown>): Promise<Request[]> {
  const requests: Request[] = [];
  route.onRequest = (request) => void requests.push(request);
  await work();
  route.onRequest = () => undefined;
  return requests;
}
