import { setTimeout } from 'node:timers/promises';
import { defineApp, type App } from 'indextable';
import { describe, expect, test } from 'vitest';
import { CONTROL } from '../../src/cluster/member.js';
import { PAGES } from '../../src/log/built-in/pages.js';
import { STREAMS } from '../../src/log/built-in/stream-chunks.js';
import { pauseKeyOf } from '../../src/reactions/control-items.js';
import { order, shopWith, untilStatus } from '../reactions/shop.js';
import { collect, openApp } from '../support/apps.js';
import { commandsOnly, counter, countersWith, user } from '../support/domain.js';
import { eventually, expectError, times } from '../support/outcomes.js';
import { around, holdCommits, touches } from '../support/store-spies.js';
import { embedded, stores, type TestStore } from '../support/stores.js';
import { backUp, expectRegistered, registerMany } from './backups.js';

async function openLog(kind: TestStore, config: Parameters<typeof openApp>[0] = commandsOnly) {
  const target = kind.fresh();
  const open = async () => (await openApp(config, { store: target })) as App;
  return { open, app: await open(), store: await kind.open(target) };
}

describe.for(stores.filter(({ available }) => available))('on the $name store', (kind) => {
  test.for(['missing', 'older'])('a stream table that is %s is rebuilt before a command relies on it', async (age) => {
    const { app, open, store } = await openLog(kind);
    if (age === 'older') await registerMany(app, 'early');
    const restore = await backUp(store, STREAMS);
    await registerMany(app, 'late');
    const running = await open();
    await app.close();
    await restore();
    await expectRegistered(running, 'late0');
    await running.close();

    await restore();
    const restarted = await open();
    await expectRegistered(restarted, 'late1');
    expect(await restarted.verifyLog()).toMatchObject({ ok: true });
    expect(await restarted.status()).toMatchObject({ ok: true });
  });

  test('a stream table that is newer than the pages loses the events that they lack', async () => {
    const { app, open, store } = await openLog(kind);
    await registerMany(app, 'early');
    const restore = await backUp(store, PAGES);
    await registerMany(app, 'lost');
    await app.close();
    await restore();

    const restarted = await open();
    await registerMany(restarted, 'new');
    expect(await restarted.load(user, 'lost0')).toEqual({ state: null, revision: -1 });
    expect(await restarted.dispatch('Register', { id: 'lost1', email: 'lost2@x' })).toMatchObject({ revision: 0 });
    await expectRegistered(restarted, 'early0');
    expect(await restarted.verifyLog()).toMatchObject({ ok: true });
  });

  test.for([
    ['a busy writer', 0, false],
    ['a busy writer with an inline projection', 0, true],
    ['a forgotten writer, whose next page is free in the regrown log', 8, false],
    ['a forgotten writer that the regrown log has passed', 12, false],
  ] as const)('after an older backup is put back, %s is refused', async ([, regrownBy, inline], { skip }) => {
    skip(inline && !kind.takesInline);
    const projections = inline ? [countersWith({ inline })] : [];
    const { app: writer, open, store } = await openLog(kind, defineApp({ aggregates: [counter], projections }));
    const add = async (app: App, id: string, count: number) => {
      for (let at = 0; at < count; at++) await app.dispatch('Add', { id });
    };
    await add(writer, 'a', 3);
    const restore = await backUp(store, PAGES, STREAMS);
    await add(writer, 'a', 8);
    await restore();
    if (regrownBy > 0) await add(await open(), 'b', regrownBy);

    await expectError(writer.dispatch('Add', { id: 'a' }), 'log-mismatch', 'restart every process');
    expect(await writer.status()).toMatchObject({ ok: false });
    await writer.close();
    const restarted = await open();
    await add(restarted, 'a', 1);
    expect((await collect(restarted.read('counter-a'))).map(({ revision }) => revision)).toEqual(times(4, Number));
    expect(await restarted.verifyLog()).toMatchObject({ ok: true, events: 4 + regrownBy });
  });
});

test('the status is not green while the stream table is being rebuilt', async () => {
  const { app, open, store } = await openLog(embedded);
  await registerMany(app, 'u');
  await app.close();
  await store.dropTable(STREAMS.name);
  const gate = holdCommits(STREAMS.name);
  const restarted = await open();
  expect(await restarted.status()).toMatchObject({
    ok: false,
    problems: expect.arrayContaining([expect.stringContaining('being rebuilt')]),
  });
  const refused = expectRegistered(restarted, 'u0');
  gate.release();
  await refused;
  await eventually(async () => expect(await restarted.status()).toMatchObject({ ok: true }));
});

test('an app closes in good order while its workers wait for a long repair of the stream table', async () => {
  const { app, store } = await openLog(
    embedded,
    shopWith({ Placed: () => undefined }, { aggregates: [order, user] as never }),
  );
  const restore = await backUp(store, STREAMS);
  await registerMany(app, 'many');
  await app.verifyLog();
  await app.pause('mailer');
  await untilStatus(app, { owner: null });
  // The repair never gets to move its mark.
  around('commit', (proceed, commit) => (touches(commit, STREAMS.name) ? setTimeout(20, 'conflict') : proceed()));
  await restore();
  // `resume` itself would wait for the repair.
  await store.commit({ writes: [{ table: CONTROL, deletes: [pauseKeyOf('mailer')] }] });
  await untilStatus(app, { owner: expect.any(String) });
  await eventually(async () => expect((await app.status()).problems.join()).toContain('being rebuilt'));
  await expect(app.close()).resolves.toBeUndefined();
});

test('a copy that a restore cuts in two leaves no event in the stream table that the log lacks', async () => {
  const { app, open, store } = await openLog(embedded);
  await registerMany(app, 'early');
  await app.verifyLog();
  const restore = await backUp(store, PAGES, STREAMS);
  await registerMany(app, 'between');
  await app.verifyLog();
  let loads = 0;
  // A copy loads its intent, and then its chunks.
  around('load', async (proceed, { name }) => {
    if (name === STREAMS.name && ++loads === 2) await restore();
    await proceed();
  });
  await registerMany(app, 'lost').catch(() => undefined);
  await app.close();
  expect(loads).toBeGreaterThan(1);
  expect(await (await open()).verifyLog()).toMatchObject({ faults: [] });
});
