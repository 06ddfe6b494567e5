import type { App } from 'indextable';
import { describe, expect, test } from 'vitest';
import { encodeKey } from '../../src/keys/key-codec.js';
import { pageKey, PAGES } from '../../src/log/built-in/pages.js';
import { STREAMS } from '../../src/log/built-in/stream-chunks.js';
import type { Store, Table } from '../../src/store/store.js';
import { cliOn, manyUsers, SHOP } from '../cli/cli.js';
import { served } from '../http/served.js';
import { itemsOf } from '../log/backups.js';
import { getOne } from '../store/fixtures.js';
import { latest, openApp, setUps } from '../support/apps.js';
import { added, counters, domain } from '../support/domain.js';
import { eventually, expectError, times } from '../support/outcomes.js';
import { around } from '../support/store-spies.js';
import { embedded, stores, type TestStore } from '../support/stores.js';
import { repeatedly } from '../workers/expectations.js';

const chunkKey = (revision: number, stream = 'counter-a') => encodeKey(stream, revision);

/** Pages 1 to 4 each hold one event of `counter-a`, and have been copied to the stream table. */
async function openFilled(kind: TestStore) {
  const target = kind.fresh();
  const [app, store] = [(await openApp(domain, { store: target })) as App, await kind.open(target)];
  for (let at = 0; at < 4; at++) await app.dispatch('Add', { id: 'a' });
  await app.import(times(2_000, (at) => added(at)));
  await eventually(async () => expect(await getOne(store, STREAMS, chunkKey(0, 'counter-999'))).toBeDefined());
  await eventually(async () => expect(await app.verifyLog()).toMatchObject({ ok: true }));
  await app.dispatch('Add', { id: 'a' });
  await app.query(counters).get('a', latest);
  return { app, store, target };
}

const remove = (table: Table, key: string) => (store: Store) => store.commit({ writes: [{ table, deletes: [key] }] });

const edit =
  (table: Table, key: string, [from, to]: [string, string], { field = 'events', newKey = key } = {}) =>
  async (store: Store) => {
    const stored = (await getOne(store, table, key))!;
    const value = { ...stored, [field]: String(stored[field]).replace(from, to) };
    await store.commit({ writes: [{ table, updates: [{ key: newKey, value }] }] });
  };

describe.for(stores.filter(({ available }) => available))('on the $name store', (kind) => {
  test.for([
    ['lacks revision 1 of stream "counter-a"', remove(STREAMS, chunkKey(1))],
    ['differs from the log at revision 1', edit(STREAMS, chunkKey(1), ['"amount":1', '"amount":9'])],
    ['differs from the log at revision 1', edit(STREAMS, chunkKey(1), ['[[', '{'])],
    [
      'has revision 0 of stream "counter-z", which the log does not',
      edit(STREAMS, chunkKey(0), ['counter-a', 'counter-z'], { newKey: chunkKey(0, 'counter-z') }),
    ],
  ] as const)('a stream table that %s is found, and repaired', async ([fault, damage]) => {
    const { app, store } = await openFilled(kind);
    const before = await itemsOf(store, STREAMS);
    await damage(store);
    const log = { ok: false, found: 1, faults: [expect.stringContaining(fault)] };
    expect(await app.verify(counters)).toMatchObject({ ok: false, log: { ...log, repaired: 0 } });
    expect(await app.verifyLog({ repair: true })).toMatchObject({ ...log, repaired: 1 });
    expect(await itemsOf(store, STREAMS)).toEqual(before);
    expect(await app.verify(counters)).toMatchObject({ ok: true, log: { ok: true, events: 2_005 } });
  });

  test.for([
    ['events from a2 to a2 are missing', remove(PAGES, pageKey(2))],
    ['at a2 does not have each event up to a2 in order', edit(PAGES, pageKey(2), ['[[2,', '[[7,'])],
    ['at a2 does not have each event up to a2 in order', edit(PAGES, pageKey(2), ['[[', '{'])],
    ['at a3 is of another log', edit(PAGES, pageKey(2), ['-', '+'], { field: 'token' })],
    ['has revision 11 at a4, after revision 2', edit(PAGES, pageKey(4), ['"counter-a",3', '"counter-a",11'])],
    ['Two events are revision 0 of stream "counter-a"', edit(PAGES, pageKey(4), ['"counter-a",3', '"counter-a",0'])],
  ] as const)('pages of which it says "%s" stay a fault, and no row is mended from them', async ([fault, damage]) => {
    const { app, store } = await openFilled(kind);
    await damage(store);
    const report = await app.verify(counters, { repair: true });
    expect(report).toMatchObject({ ok: false, repaired: 0 });
    expect(report.log!.faults).toContainEqual(expect.stringContaining(fault));
    expect(await app.verifyLog()).toMatchObject({ ok: false });
    expect((await app.query(counters).get('a'))?.row.total).toBe(5);
  });

  test('a log that others write to and copy meanwhile has no fault', async () => {
    const { app, target } = await openFilled(kind);
    const writer = await openApp(domain, { store: target, workers: false });
    const stop = repeatedly(() => writer.import(times(300, (at) => added(at))));
    for (let events = 0; events < 12_000;) {
      const report = (await app.verifyLog())!;
      expect(report.faults).toEqual([]);
      events = report.events;
    }
    await stop();
  });
});

test('an erasure between the reading of a page and of its chunks is not taken for a fault', async () => {
  const { app } = await openFilled(embedded);
  let erasing: Promise<unknown> | undefined;
  around('getLeading', async (proceed, table) => {
    if (table === STREAMS && !erasing) await (erasing = app.erase('counter-a'));
    return proceed();
  });
  await expectError(app.verifyLog(), 'not-ready');
  expect(await app.verifyLog()).toMatchObject({ ok: true });
});

test('HTTP reports the log too, unless told not to', async () => {
  const { store, target } = await openFilled(embedded);
  const { post } = await served(domain, { admin: true }, { store: target });
  await remove(STREAMS, chunkKey(1))(store);
  const verify = async (body: object) => (await post('/projections/counters/verify', body)).body;
  expect(await verify({})).toMatchObject({ ok: false, log: { found: 1 } });
  expect(await verify({ log: false })).toMatchObject({ ok: true, log: null });
});

test('the CLI checks the log once, and ends with 1 on a fault', async () => {
  const cli = cliOn(SHOP);
  await cli.load(manyUsers(2_100));
  await cli.text(['rebuild']);
  const store = await embedded.open(cli.store);
  await remove(STREAMS, chunkKey(0, 'user-1'))(store);
  expect(await cli(['verify'])).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/^The log: .*, 1 fault\.\n {2}The stream table lacks revision 0 of stream "user-1"/),
  });
  expect((await cli(['verify', '--repair'])).stdout).toContain('Repaired 1. Restart every process.');
  expect(await cli.json(['verify'])).toMatchObject({ ok: true, log: { ok: true } });
});

test('EventStoreDB keeps its own log whole', async () => {
  const app = await openApp(domain, await setUps.at(-1)!.fresh());
  expect(await app.verifyLog()).toBeNull();
});
