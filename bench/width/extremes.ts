import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { defineApp, type App, type PortableEvent } from 'indextable';
import shop from '../../examples/shop/indextable.config.js';
import { order } from '../../examples/shop/orders.js';
import { caughtUp, dropDatabase, fillLog, median, secondsOf, withApp } from '../support/trial.js';
import { CLI } from './clients.js';

async function medianMs(times: number, work: () => Promise<unknown>): Promise<string> {
  const seconds = [];
  for (let done = 0; done < times; done++) seconds.push(await secondsOf(work));
  return `${Number((1_000 * median(seconds)).toPrecision(2))} ms`;
}

/** In a process of its own, so that both stores can idle through the same minute. */
async function idleShare(store: string): Promise<string> {
  const program = fileURLToPath(new URL('market/idle.ts', import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [...process.execArgv, program, store]);
  return `${((100 * JSON.parse(stdout)) / 60_000).toFixed(2)}% of a core`;
}

const placed = (id: string, at = 0): PortableEvent => ({
  stream: `order-${id}`,
  type: 'OrderPlaced',
  data: { customerId: 'u7', total: 1, placedAt: new Date(at).toISOString() },
});

function* generate(count: number, make: (at: number) => PortableEvent): Generator<PortableEvent> {
  for (let at = 0; at < count; at++) yield make(at);
}

/** One very common key, one very long stream, doing nothing at all, and asking for help. */
export async function timeExtremes(url: string, folder: string): Promise<void> {
  const table = ['\n| Case | Result |', '|---|---|'];
  const print = (name: string, result: string) => {
    console.error(`${name} | ${result}`);
    table.push(`| ${name} | ${result} |`);
  };

  await dropDatabase(url);
  const [onMongoDb, embedded] = await Promise.all([idleShare(url), idleShare(join(folder, 'idle'))]);
  print('An idle app with every feature, MongoDB', onMongoDb);
  print('An idle app with every feature, embedded', embedded);

  const node = (...args: string[]) => medianMs(21, () => promisify(execFile)(process.execPath, args));
  print('`indextable --help`', `${await node(CLI, '--help')}; \`node -e 0\` ${await node('-e', '0')}`);

  await dropDatabase(url);
  await fillLog(
    { store: url },
    generate(500_000, (at) => placed(`o${at}`, at)),
  );
  await withApp(shop, { store: url }, async (app) => {
    await caughtUp(app);
    const index = app.query('orders').index.byCustomer!;
    const { cursor } = await index.list('u7', { from: new Date(499_800) });
    const [first, last] = [
      await medianMs(101, () => index.list('u7')),
      await medianMs(101, () => index.list('u7', { cursor })),
    ];
    print('A page of one customer’s 500,000 orders', `the first ${first}, the last ${last}`);
  });

  await dropDatabase(url);
  const changed = { stream: 'order-long', type: 'OrderChanged', data: { status: 'paid', total: 1 } };
  await fillLog({ store: url }, [placed('short'), placed('long'), ...generate(100_000, () => changed)]);
  const change = (app: App, orderId: string) => () => app.dispatch('ChangeOrder', { orderId, ...changed.data });
  const withSnapshots = defineApp({ aggregates: [{ ...order, snapshotVersion: 1 }] });
  for (const name of ['with no snapshot', 'from a snapshot']) {
    await withApp(withSnapshots, { store: url }, async (app) => {
      const warm = await medianMs(201, change(app, 'short'));
      const cold = await medianMs(1, change(app, 'long'));
      const result = `the first ${cold}, then ${await medianMs(201, change(app, 'long'))}; on a short stream ${warm}`;
      print(`A command on a stream of 100,000 events, ${name}`, result);
    });
  }
  console.log(table.join('\n'));
}
