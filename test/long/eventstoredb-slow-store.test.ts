import { setTimeout } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, onTestFinished, test } from 'vitest';
import { countOn, inOrder, startApp } from '../eventstoredb/counter-app.js';
import { freshLogServer } from '../support/logs.js';
import { mongodb } from '../support/stores.js';
import { proxyMongodb } from '../support/tcp-proxy.js';

const STREAMS = 1_000;
const EVENTS_EACH = 1_000;
const MiB = 1024 * 1024;

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc') as () => void;

function heapInUse(): number {
  collectGarbage();
  return process.memoryUsage().heapUsed;
}

test.skipIf(!mongodb.available)(
  'order holds and memory levels off when a million events meet a slow store',
  async () => {
    const server = await freshLogServer();
    const proxy = await proxyMongodb(mongodb.fresh());
    onTestFinished(() => proxy.close());
    const first = await startApp(server.url, { store: proxy.url });
    countOn(server, 'first');
    await first.rowOf('first');
    await first.app.close();
    for (let n = 0; n < 10 * STREAMS; n++) countOn(server, String(n % STREAMS), EVENTS_EACH / 10);

    const heapBefore = heapInUse();
    const { table } = await startApp(server.url, { store: proxy.url });
    const growth = [];
    while ((await table.index.byCount.count(EVENTS_EACH)) < STREAMS) {
      proxy.stall();
      await setTimeout(2_000);
      growth.push(heapInUse() - heapBefore);
      proxy.heal();
      await setTimeout(200);
    }

    console.log(`Heap growth at each stall, in MiB: ${growth.map((bytes) => Math.round(bytes / MiB)).join(', ')}`);
    expect(Math.max(...growth)).toBeLessThan(150 * MiB);
    for (let id = 0; id < STREAMS; id++) expect((await table.get(String(id)))?.row).toEqual(inOrder(EVENTS_EACH));
  },
);
