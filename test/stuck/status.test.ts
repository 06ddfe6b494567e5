import { defineApp, IndexTableError, type Activity } from 'indextable';
import { describe, expect, test } from 'vitest';
import { gateScans } from '../rebuild/gate.js';
import { latest, openApp } from '../support/apps.js';
import { counter, countersWith, UNLUCKY } from '../support/domain.js';
import { freshLogServer } from '../support/logs.js';
import { eventually, expectError } from '../support/outcomes.js';
import { createWrappedApp } from '../support/wrapped-app.js';
import { throughSpies, around, touches } from '../support/store-spies.js';
import { embedded, stores } from '../support/stores.js';
import { expectExact, repeatedly } from '../workers/expectations.js';
import { add, dealt, statusOf, tableOf, talliesWith } from '../workers/tallies.js';

const outage = () => Promise.reject(new IndexTableError('unavailable', 'The connection broke'));

describe.for(stores.filter(({ available }) => available))('on the $name store', ({ fresh, open, takesInline }) => {
  test('an event whose commit is too large at any size halts, and the status names it', async () => {
    const app = await openApp(talliesWith(), { store: fresh() });
    around('commit', (proceed, batch) =>
      JSON.stringify(batch.writes ?? []).includes('"huge"')
        ? Promise.reject(new IndexTableError('too-large', 'The transaction is too large'))
        : proceed(),
    );
    await app.import([...dealt(100, 10), add('huge'), add(0)]);
    await expectError(tableOf(app).get(0, latest), 'halted', /"tally-huge".*more than one commit can hold/);
    expect(await statusOf(app)).toMatchObject({ state: 'halted', eventsPassed: 100, failure: { code: 'too-large' } });
  });

  test('a periodic repair that fails stays in every status until one succeeds', async () => {
    const store = fresh();
    const app = await openApp(talliesWith(), { store, repair: { every: 100 } });
    const watcher = await openApp(talliesWith(), { store, workers: false });
    await app.import(dealt(10, 10));
    let isFailing = true;
    around('scan', (proceed, { name }) => (isFailing && name.endsWith('.rows') ? outage() : proceed()));
    const failed = { ready: true, problems: [expect.stringMatching(/repair failed.*connection broke/)] };
    await eventually(async () => expect(await watcher.status()).toMatchObject(failed));
    await app.close();
    expect(await watcher.status()).toMatchObject(failed);

    isFailing = false;
    await openApp(talliesWith(), { store, repair: { every: 100 } });
    await eventually(async () => expect((await watcher.status()).ok).toBe(true));
  });

  test('one that a rebuild overtakes is no trouble', async () => {
    const heard: Activity[] = [];
    const options = { store: fresh(), repair: { every: 100 }, onActivity: (each: Activity) => heard.push(each) };
    const app = await openApp(talliesWith(), options);
    const gate = gateScans('.g1.rows');
    await gate.reached;
    await app.rebuild('tallies');
    await app.drop('tallies');
    const next = gateScans('.g2.rows');
    gate.open();
    await next.reached;
    next.open();
    expect([(await app.status()).ready, heard.filter(({ type }) => type === 'trouble')]).toEqual([true, []]);
  });

  test('with the store out of reach a projection is unknown, and close says what it could not do', async () => {
    const app = await createWrappedApp(talliesWith(), { store: fresh() }, { store: throughSpies });
    await app.import(dealt(10, 10));
    await expectExact(app);
    around('scan', outage);
    around('commit', outage);
    expect(await app.status()).toMatchObject({ ok: false, projections: [{ state: 'unknown', parked: null }] });
    await expectError(app.close(), 'unavailable', /closed.*handing the leases over.*connection broke/);
    await expectError(app.import([]), 'closed');
  });

  test.for(['rebuild', 'pause', 'repair'] as const)(
    'an inline projection refuses a command all through a %s',
    async (job, { skip }) => {
      skip(!takesInline);
      const config = defineApp({ aggregates: [counter], projections: [countersWith({ inline: true })] });
      const store = fresh();
      const [operator, app] = [await openApp(config, { store }), await openApp(config, { store, workers: false })];
      await app.dispatch('Add', { id: 'a' });
      if (job === 'repair') {
        const table = { name: 'indextable.counters.g1.rows', spread: 'hash' } as const;
        const stray = { key: 'stray', value: { row: { total: 1 }, position: 'a1' } };
        await (await open(store)).load(table, [stray]);
      }
      // Slow control writes keep the generation held for long enough that commands meet it.
      around('commit', async (proceed, batch) => {
        if (touches(batch, 'control') && !touches(batch, 'pages')) await new Promise((go) => setTimeout(go, 100));
        return proceed();
      });
      const stop = repeatedly(() => expectError(app.dispatch('Add', { id: 'a', amount: UNLUCKY }), 'handler-failed'));
      await (job === 'repair' ? operator.verify('counters', { repair: true }) : operator[job]('counters'));
      expect(await stop()).toBeGreaterThan(0);
      await app.dispatch('Add', { id: 'a' });
      expect((await app.query('counters').get('a', latest))?.row).toEqual({ total: 2 });
    },
  );
});

test('with the log out of reach a projection is unknown, and with another log it has halted', async () => {
  const [store, server] = [embedded.fresh(), await freshLogServer()];
  const app = await openApp(talliesWith(), { store, log: server.url });
  await app.import(dealt(10, 10));
  await expectExact(app);
  await app.close();

  const misled = await openApp(talliesWith(), { store, log: (await freshLogServer()).url, workers: false });
  expect(await statusOf(misled)).toMatchObject({ state: 'halted', failure: { code: 'log-mismatch' } });
  const watcher = await openApp(talliesWith(), { store, log: server.url, workers: false });
  server.stop();
  expect((await statusOf(watcher)).state).toBe('unknown');
});
