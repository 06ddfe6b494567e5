import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { App } from 'indextable';
import { serve } from 'indextable/http';
import shop from '../../examples/shop/indextable.config.js';
import { commandFor, standardMix } from '../support/mix.js';
import { caughtUp, dropDatabase, inParallel, median, secondsOf, withApp, withDb } from '../support/trial.js';
import { timeExtremes } from './extremes.js';

const SIZES = [20_000, 200_000];
const run = promisify(execFile);
const path = (relative: string): string => new URL(`../../${relative}`, import.meta.url).pathname;

type Time = (feature: string, work: () => Promise<unknown>, times?: number) => Promise<void>;

/** Times each feature of the shop on two sizes of log, on both stores. They take turns, as the machine's speed drifts. */
export async function timeFeatures(url: string, runs: number): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'indextable-bench-'));
  const columns = [false, true].flatMap((isEmbedded) =>
    SIZES.map((size) => ({ isEmbedded, size, ms: new Map<string, number[]>() })),
  );
  try {
    await timeExtremes(url, folder);
    for (let round = 0; round < runs; round++) {
      for (const { isEmbedded, size, ms } of columns) {
        const time: Time = async (feature, work, times = 1) => {
          if (!ms.has(feature)) ms.set(feature, []);
          for (let done = 0; done < times; done++) ms.get(feature)!.push(1_000 * (await secondsOf(work)));
        };
        const fresh = async () => (isEmbedded ? mkdtempSync(join(folder, 'store')) : dropDatabase(url).then(() => url));
        await timeLibraryAndHttp(await fresh(), size, time);
        await timeCli(await fresh(), join(folder, 'events.jsonl'), size, time);
      }
    }
    console.log(
      '\n| Feature, in ms | MongoDB, 20k events | 200k | Growth | Embedded, 20k | 200k | Growth |\n|---|---|---|---|---|---|---|',
    );
    for (const feature of columns[0]!.ms.keys()) {
      const [a, b, c, d] = columns.map(({ ms }) => median(ms.get(feature) ?? []));
      const cells = (small?: number, large?: number) =>
        small && large
          ? [
              ...[small, large].map((ms) => ms.toLocaleString('en', { maximumSignificantDigits: 2 })),
              `${(large / small).toFixed(1)}×`,
            ]
          : ['', '', ''];
      console.log(`| ${[feature, ...cells(a, b), ...cells(c, d)].join(' | ')} |`);
    }
  } finally {
    await dropDatabase(url);
    rmSync(folder, { recursive: true });
  }
}

async function drain(items: AsyncIterable<unknown>): Promise<void> {
  for await (const item of items) void item;
}

async function timeLibraryAndHttp(store: string, size: number, time: Time): Promise<void> {
  await withApp(shop, { store, workers: false }, async (app) => {
    await time('import, with a unique rule', () => app.import(standardMix(size)));
    await time('export', () => drain(app.export()), 3);
    await time('rebuild', () => app.rebuild(['users', 'orders']), 3);
  });
  await time('start and close', () => withApp(shop, { store }, caughtUp), 3);
  await withApp(shop, { store }, async (app) => {
    await timeQueries(app, time);
    await time('verify', () => app.verify('orders'), 3);
    await time('verify, with a unique rule', () => app.verify('users'));
    await time('verify, indexes only', () => app.verify('orders', { replay: false }), 3);
    await time('advise', () => app.advise('orders'));
    if (store.startsWith('mongodb')) {
      const { tables } = (await app.status()).projections[1]!;
      await withDb(store, (db) => db.collection(tables!.indexes.byCustomer!).deleteMany({ id: /0$/ }));
      await time('repair a tenth of an index', () => app.verify('orders', { repair: true, replay: false }));
    }
    const server = await serve(app, { port: 0 });
    const call = async (route: string, init?: RequestInit) => {
      const response = await fetch(server.url + route, init);
      if (!response.ok) throw new Error(await response.text());
      await response.json();
    };
    const commands = standardMix(101, 2, 'http');
    const post = ([name, input]: [string, object]) =>
      call(`/commands/${name}`, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(input),
      });
    await time('HTTP: a command', () => post(commandFor(commands.next().value)), 101);
    await time('HTTP: a page of orders', () => call('/projections/orders/indexes/byCustomer?key=u7&limit=10'), 101);
    await time('HTTP: status', () => call('/status'), 101);
    await server.close();
    const mixes = Array.from({ length: 64 }, (_, caller) => standardMix(size / 640, caller, `c${caller}`));
    await time('a tenth as many commands, 64 callers, until projected', async () => {
      await inParallel(64, async (caller) => {
        for (const event of mixes[caller]!) await app.dispatch(...commandFor(event));
      });
      await caughtUp(app);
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
  for (const [feature, work] of Object.entries(quick)) await time(feature, work, 101);
  await time('iterate every entry', () => drain(orders.index.byCustomer!.iterate([])), 3);
  await time('scan every row', () => drain(orders.scan()), 3);
}

async function timeCli(store: string, file: string, size: number, time: Time): Promise<void> {
  writeFileSync(file, [...standardMix(size)].map((event) => `${JSON.stringify(event)}\n`).join(''));
  const options = ['--config', path('examples/shop/indextable.config.ts'), '--store', store];
  const cli =
    (...args: string[]) =>
    () =>
      run(process.execPath, [path('dist/cli/main.js'), ...args, ...options], { maxBuffer: 2 ** 30 });
  await time('CLI: import', cli('import', file));
  await time('CLI: the same import again', cli('import', file));
  await time('CLI: rebuild', cli('rebuild', 'orders'));
  await time('CLI: export', cli('export'));
  await time('CLI: verify', cli('verify', 'orders'));
  await time('CLI: advise', cli('advise', 'orders'));
  await time('CLI: query', cli('query', 'orders', 'byCustomer', 'u7'), 3);
  await time('CLI: dispatch', cli('dispatch', 'ChangeOrder', '{"orderId":"o7","status":"paid","total":5}'), 3);
}
