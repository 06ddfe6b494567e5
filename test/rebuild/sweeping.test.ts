import { expect, test } from 'vitest';
import { openApp } from '../support/apps.js';
import { HOUR, shiftClock } from '../support/clock.js';
import { eventually } from '../support/outcomes.js';
import { around } from '../support/store-spies.js';
import { embedded } from '../support/stores.js';
import { expectExact } from '../workers/expectations.js';
import { dealt, tableOf, talliesWith } from '../workers/tallies.js';
import { gateScans } from './gate.js';
import { generationsIn } from './generations.js';

test('a replaced generation is dropped later, and a query that slept through that reads the new one', async () => {
  const [config, store] = [talliesWith(), embedded.fresh()];
  const [app, reader] = [await openApp(config, { store }), await openApp(config, { store, workers: false })];
  const generations = await generationsIn(embedded, store);
  await app.import(dealt(10, 10));
  await expectExact(reader);
  const gate = gateScans('.g1.index.byKind');
  const asleep = tableOf(reader).index.byKind.list('tally');
  await gate.reached;
  await app.rebuild('tallies');
  await app.close();
  expect(await generations()).toEqual([1, 2]);

  shiftClock(HOUR / 10);
  await openApp(config, { store });
  await eventually(async () => expect(await generations()).toEqual([2]));
  gate.open();
  expect((await asleep).items).toHaveLength(10);
});

test("an older definition's generation is dropped once it has gone unused for a day", async () => {
  const store = embedded.fresh();
  const generations = await generationsIn(embedded, store);
  const visit = async (version: number, left: number[]) => {
    const app = await openApp(talliesWith({ version }), { store, repair: false });
    await app.import(dealt(10, 10));
    await expectExact(app);
    await eventually(async () => expect(await generations()).toEqual(left));
    await app.close();
  };
  await visit(1, [1]);
  await visit(2, [1, 2]);
  shiftClock(23 * HOUR);
  await visit(2, [1, 2]);
  expect(await generations()).toEqual([1, 2]);

  shiftClock(2 * HOUR);
  await visit(2, [2]);
});

test('a closing app soon stops dropping tables, and the next worker drops the rest', async () => {
  const [config, store] = [talliesWith(), embedded.fresh()];
  const generations = await generationsIn(embedded, store);
  const first = await openApp(config, { store });
  await first.import(dealt(10, 10));
  await expectExact(first);
  await first.rebuild('tallies');
  await first.close();

  let [drops, release] = [0, () => {}];
  const released = new Promise<void>((resolve) => (release = resolve));
  around('dropTable', (proceed) => (drops++, released.then(proceed)));
  shiftClock(HOUR / 10);
  const second = await openApp(config, { store });
  await eventually(() => expect(drops).toBe(1));
  const closed = second.close();
  setTimeout(release, 1_500);
  await closed;
  expect(drops).toBe(1);
  expect(await generations()).toEqual([1, 2]);

  await openApp(config, { store });
  await eventually(async () => expect(await generations()).toEqual([2]));
});
