import { writeFileSync } from 'node:fs';
import type { Advice, App, Imported, VerifyReport } from 'indextable';
import { serve } from 'indextable/http';
import shop from '../../examples/shop/indextable.config.js';
import { commandFor, standardMix } from '../support/mix.js';
import { caughtUp, inParallel, withApp, withDb } from '../support/trial.js';
import { cliClient, httpClient } from './clients.js';
import { countOf, FEW, MANY, type Time } from './stopwatch.js';

const CONFIG = new URL('../../examples/shop/indextable.config.ts', import.meta.url);

const rowsChecked = ({ ok, rows }: VerifyReport): number => (ok ? rows : 0);

/** Commands, plain indexes, and what looks after them, through the library and HTTP. */
export async function timeShop(store: string, size: number, time: Time): Promise<void> {
  await withApp(shop, { store, workers: false }, async (app) => {
    await time('import, with a unique rule', async () => (await app.import(standardMix(size))).count);
    await time('export', () => countOf(app.export()), FEW);
    await time('rebuild', () => app.rebuild(['users', 'orders']).then(() => app.query('orders').get('o7')), FEW);
  });
  await time('start and close', () => withApp(shop, { store }, caughtUp), FEW);
  await withApp(shop, { store }, async (app) => {
    await timeQueries(app, time);
    await timeChecks(app, store, time);
    await timeHttp(app, time);
    const mixes = Array.from({ length: 64 }, (_, caller) => standardMix(size / 640, caller, `c${caller}`));
    await time('a tenth as many commands, 64 callers, until projected', async () => {
      await inParallel(64, async (caller) => {
        for (const event of mixes[caller]!) await app.dispatch(...commandFor(event));
      });
      await caughtUp(app);
      return app.query('users').get('c63u0');
    });
  });
}

async function timeQueries(app: App, time: Time): Promise<void> {
  const [users, orders] = [app.query('users'), app.query('orders')];
  const { email } = (await users.get('u7', { waitFor: 'latest' }))!.row as { email: string };
  const quick = {
    'get by id': () => users.get('u7'),
    'get by email, keys only': () => users.index.byEmail!.get(email),
    'list 100, keys only': () => orders.index.byCustomer!.list([]),
    'list 100, fields copied': () => users.index.byCity!.list([]),
    'ids, 100': () => orders.index.byCustomer!.ids([]),
    'count one key': () => orders.index.byCustomer!.count('u7'),
    'keys, 100': () => orders.index.byCustomer!.keys(),
    "get with waitFor: 'latest'": () => users.get('u7', { waitFor: 'latest' }),
  };
  for (const [feature, work] of Object.entries(quick)) await time(feature, work, MANY);
  await time('iterate every entry', () => countOf(orders.index.byCustomer!.iterate([])), FEW);
  await time('scan every row', () => countOf(orders.scan()), FEW);
}

async function timeChecks(app: App, store: string, time: Time): Promise<void> {
  await time('verify', () => app.verify('orders').then(rowsChecked), FEW);
  await time('verify, with a unique rule', () => app.verify('users').then(rowsChecked));
  await time('verify, indexes only', () => app.verify('orders', { replay: false }).then(rowsChecked), FEW);
  await time('advise', async () => (await app.advise('orders')).rows);
  if (!store.startsWith('mongodb')) return;
  const { tables } = (await app.status()).projections[1]!;
  await withDb(store, (db) => db.collection(tables!.indexes.byCustomer!).deleteMany({ id: /0$/ }));
  await time('repair a tenth of an index', async () => {
    const { repaired } = await app.verify('orders', { repair: true, replay: false });
    return repaired;
  });
}

async function timeHttp(app: App, time: Time): Promise<void> {
  const server = await serve(app, { port: 0 });
  const http = httpClient(server.url);
  const commands = [...standardMix(MANY, 2, 'http')].map(commandFor);
  const quick = {
    'a command': (call: number) => http.post(`/commands/${commands[call]![0]}`, commands[call]![1]),
    'a page of orders': () => http.get('/projections/orders/indexes/byCustomer?key=u7&limit=10'),
    status: async () => (await http.get<{ projections: unknown[] }>('/status')).projections,
  };
  try {
    for (const [feature, work] of Object.entries(quick)) await time(`HTTP: ${feature}`, work, MANY);
  } finally {
    await server.close();
  }
}

export async function timeShopCli(store: string, file: string, size: number, time: Time): Promise<void> {
  writeFileSync(file, [...standardMix(size)].map((event) => `${JSON.stringify(event)}\n`).join(''));
  const { answer, lines } = cliClient(CONFIG, store);
  const change = '{"orderId":"o7","status":"paid","total":5}';
  await time('CLI: import', async () => (await answer<Imported>('import', file)).count);
  await time('CLI: the same import again', async () => (await answer<Imported>('import', file)).skipped);
  await time('CLI: rebuild', async () => (await answer<{ rebuilt: string[] }>('rebuild', 'orders')).rebuilt);
  await time('CLI: export', () => lines('export'));
  await time('CLI: verify', async () => {
    const { reports } = await answer<{ reports: VerifyReport[] }>('verify', 'orders');
    return rowsChecked(reports[0]!);
  });
  await time('CLI: advise', async () => (await answer<Advice>('advise', 'orders')).rows);
  await time('CLI: query', () => answer('query', 'orders', 'byCustomer', 'u7'), FEW);
  await time('CLI: dispatch', () => answer('dispatch', 'ChangeOrder', change), FEW);
}
