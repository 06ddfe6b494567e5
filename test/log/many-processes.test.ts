import { defineApp } from 'indextable';
import { expect, onTestFinished, test } from 'vitest';
import { PAGES } from '../../src/log/built-in/pages.js';
import { collect, openApp } from '../support/apps.js';
import { commandsOnly, counter, countersWith, UNLUCKY } from '../support/domain.js';
import { eventually, expectError, times } from '../support/outcomes.js';
import { around, touches } from '../support/store-spies.js';
import { mongodb, stores } from '../support/stores.js';
import { proxyMongodb } from '../support/tcp-proxy.js';
import { repeatedly } from '../workers/expectations.js';
import { startWriter } from './writers.js';

test.for(stores)('four processes on one stream each get half of an even share on $name', async (kind, { skip }) => {
  skip(!kind.available);
  const store = kind.fresh();
  const app = await openApp(commandsOnly, { store });
  const writers = times(4, () => startWriter({ store, callers: 8, hotStream: 'hot' }));
  await eventually(() => expect(writers.every(({ done }) => done.length > 0)).toBe(true));
  const { revision } = await app.load(counter, 'hot');
  await eventually(async () => expect((await app.load(counter, 'hot')).revision).toBeGreaterThan(revision + 200));
  await Promise.all(writers.map((writer) => writer.kill()));

  const events = (await collect(app.read('counter-hot'))).slice(revision + 1);
  for (const { pid, failures } of writers) {
    expect(events.filter(({ metadata }) => metadata.by === pid).length).toBeGreaterThan(events.length / 8);
    expect(failures).toEqual([]);
  }
});

async function farFrom(store: string): Promise<string> {
  const proxy = await proxyMongodb(store);
  onTestFinished(() => proxy.close());
  proxy.delayReplies(15);
  return proxy.url;
}

test.runIf(mongodb.available)('a far writer beside two busy ones gets through without racing them', async () => {
  const store = mongodb.fresh();
  const far = await openApp(commandsOnly, { store: await farFrom(store) });
  const busy = times(2, () => startWriter({ store, callers: 16 }));
  await eventually(() => expect(busy.every(({ done }) => done.length > 0)).toBe(true));
  let races = 0;
  around('commit', (proceed, commit) => ((races += Number(touches(commit, PAGES.name))), proceed()));
  for (let revision = 0; revision < 20; revision++) {
    expect(await far.dispatch('Add', { id: 'far' })).toMatchObject({ revision });
  }
  expect(races).toBeLessThan(60);
});

test.runIf(mongodb.available)('a far writer keeps its inline projection, also beside another release', async () => {
  const store = mongodb.fresh();
  const release = (version: number) =>
    defineApp({ aggregates: [counter], projections: [countersWith({ inline: true, version })] });
  const near = await openApp(release(1), { store });
  const stops = times(8, (id) => repeatedly(() => near.dispatch('Add', { id: `near${id}` })));
  for (const version of [1, 2]) {
    const far = await openApp(release(version), { store: await farFrom(store), workers: false });
    const id = `far${version}`;
    for (let total = 1; total <= 5; total++) {
      await far.dispatch('Add', { id });
      if (version === 2) continue;
      expect((await far.query('counters').get(id))?.row).toEqual({ total });
      await expectError(far.dispatch('Add', { id, amount: UNLUCKY }), 'handler-failed', 'unlucky');
    }
    expect(await far.load(counter, id)).toEqual({ state: { total: 5 }, revision: 4 });
  }
  await Promise.all(stops.map((stop) => stop()));
  expect(await near.verify('counters')).toMatchObject({ ok: true });
});
