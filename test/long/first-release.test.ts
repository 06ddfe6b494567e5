import { execFileSync } from 'node:child_process';
import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import type { App } from 'indextable';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { encodeKey } from '../../src/keys/key-codec.js';
import { STREAMS } from '../../src/log/built-in/stream-chunks.js';
import { events, groupsOf, idsOf, order, ordersWith } from '../derived/market.js';
import { expectWhole } from '../log/backups.js';
import { startWriter, type Writer } from '../log/writers.js';
import { getOne } from '../store/fixtures.js';
import { collect, latest, openApp } from '../support/apps.js';
import { commandsOnly } from '../support/domain.js';
import { inTheEnd, times } from '../support/outcomes.js';
import { embedded, mongodb, stores } from '../support/stores.js';

const RELEASE = '5f54409';
const PROGRAM = 'test/log/programs/writer.ts';
const released = embedded.fresh();

beforeAll(() => {
  execFileSync('tar', ['-x', '-C', released], {
    input: execFileSync('git', ['archive', RELEASE], { maxBuffer: 2 ** 28 }),
  });
  symlinkSync(join(process.cwd(), 'node_modules'), join(released, 'node_modules'));
  cpSync(PROGRAM, join(released, PROGRAM));
});

const startOld: typeof startWriter = (job) => startWriter(job, pathToFileURL(join(released, PROGRAM)), released);

async function untilDone(count: number, ...writers: Writer[]): Promise<void> {
  await inTheEnd(() => expect(Math.min(...writers.map(({ done }) => done.length))).toBeGreaterThan(count));
  await Promise.all(writers.map((writer) => writer.kill()));
}

describe.for(stores)('on the $name store', (kind) => {
  test('a log of 0.1.0 opens whole, however often the first processes to open it are killed', async () => {
    const job = { store: kind.fresh(), callers: 32 };
    const old = startOld(job);
    await untilDone(40_000, old);
    const store = await kind.open(job.store);
    const readMark = () => getOne(store, STREAMS, encodeKey(null));
    expect(await readMark()).toBeUndefined();

    // Each is killed one step further on, until one has finished and served a command.
    const [writers, marks]: [Writer[], unknown[]] = [[], []];
    while (writers.every(({ done }) => done.length === 0) && writers.length < 30) {
      const [before, writer] = [await readMark(), startWriter(job)];
      await vi.waitFor(async () => expect(await readMark()).not.toEqual(before), { timeout: 60_000, interval: 1 });
      if (writers.length % 2 === 1) await setTimeout(100 * writers.length);
      await writer.kill();
      writers.push(writer);
      marks.push(await readMark());
    }
    expect(marks).toContainEqual(expect.objectContaining({ isSweeping: true }));
    expect(marks.length).toBeGreaterThan(3);
    const app = await openApp(commandsOnly, { store: job.store });
    await expectWhole(
      app as App,
      [old, ...writers].flatMap(({ done }) => done),
    );
  });

  test('0.1.0 and this release write side by side, and 0.1.0 goes on alone afterwards', async () => {
    // 0.1.0 makes no offers, so it gets a turn only where the others leave the log idle.
    const job = { store: kind.fresh(), callers: 100, pauseMs: 300 };
    const hot = { ...job, callers: 2, hotStream: 'hot', pauseMs: 100 };
    const first = startOld(job);
    await inTheEnd(() => expect(first.done.length).toBeGreaterThan(3_000));
    const writers = [first, startWriter(job), startWriter(job)];
    await untilDone(3_500, ...writers);
    const rolledBack = startOld(job);
    await untilDone(3_000, rolledBack);
    const app = await openApp(commandsOnly, { store: job.store });
    await expectWhole(
      app as App,
      [...writers, rolledBack].flatMap(({ done }) => done),
    );

    const adders = [startOld(hot), startWriter(hot), startWriter(hot)];
    await untilDone(20, ...adders);
    const events = await collect(app.read('counter-hot'));
    for (const { pid, done } of adders) {
      const beyondAcknowledged = events.filter(({ metadata }) => metadata.by === pid).length - done.length;
      expect(times(hot.callers + 1, Number)).toContain(beyondAcknowledged);
    }
    expect(await app.verifyLog()).toMatchObject({ faults: [] });
  });
});

test('0.1.0 keeps its own tables current beside a release that adds totals, and again after a rollback', async () => {
  const { createApp, defineApp, defineProjection } = await import(join(released, 'src/index.ts'));
  const [store, shared] = [mongodb.fresh(), { partitions: 4, indexes: { by: { key: 'tags', where: { tags: 'x' } } } }];
  const on = { OrderSet: (_, { data }) => data, OrderGone: () => null };
  const orders = defineProjection({
    name: 'orders',
    version: 1,
    events,
    category: 'order',
    row: events.OrderSet,
    on,
    ...shared,
  });
  const old = await createApp(defineApp({ projections: [orders] }), { store });
  onTestFinished(() => old.close());
  const add = (from: number) => old.import(times(20, (at) => order(from + at, { tags: ['x', 'y'] })));
  const countInOld = () => old.query(orders).index.by.count('y', latest);
  await add(0);
  expect(await countInOld()).toBe(20);

  const next = await openApp(ordersWith({ ...shared, totals: { all: { key: [] } } }), { store });
  expect(await groupsOf(next, 'all')).toEqual([[[], 20]]);
  await inTheEnd(async () => expect((await old.status()).workers).toHaveLength(2));
  for (const from of [20, 40, 60]) {
    await add(from);
    expect([await countInOld(), await groupsOf(next, 'all')]).toEqual([from + 20, [[[], from + 20]]]);
    await setTimeout(1_000);
  }
  expect(await idsOf(next, 'by', 'y')).toHaveLength(80);
  await next.close();
  await add(80);
  expect([await countInOld(), (await old.verify(orders)).ok]).toEqual([100, true]);
});
