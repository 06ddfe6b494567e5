import type { App } from 'indextable';
import { describe, expect, test } from 'vitest';
import { collect, latest, openApp, setUps } from '../support/apps.js';
import { expectError, times } from '../support/outcomes.js';
import { embedded } from '../support/stores.js';
import { openThings, set } from '../projections/things.js';
import { expectExact } from './expectations.js';
import { add, failOn, tableOf, talliesWith } from './tallies.js';

const BAD = 13;
const broken = talliesWith({ onError: 'park', partitions: 2, onAmount: failOn(BAD) });
const mended = talliesWith({ onError: 'park', partitions: 2 });
const parkedIn = async (app: App<unknown>) =>
  (await collect(app.parked('tallies').list())).map(({ id, revision, error }) => [id, revision, error !== null]);

async function park(app: App<unknown>, amounts: number[]) {
  await app.import([...amounts.map((amount) => add('stuck', amount)), add('fine')]);
  await tableOf(app).index.byKind.count('tally', latest);
}

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test("a failing event is parked with its row's later ones, and mended code retries them in order", async () => {
    const options = await fresh();
    const app = await openApp(broken, options);
    await park(app, [1, BAD, 2]);
    expect((await tableOf(app).get('fine'))?.row.count).toBe(1);
    await expectError(tableOf(app).get('stuck'), 'parked');
    expect(await parkedIn(app)).toEqual([
      ['stuck', 1, true],
      ['stuck', 2, false],
    ]);
    expect(await app.status()).toMatchObject({ ok: false, projections: [{ state: 'live', parked: 2 }] });
    expect(await app.parked('tallies').retry()).toEqual({ parked: 2 });
    await app.close();

    const next = await openApp(mended, options);
    await park(next, [3]);
    expect(await next.parked('tallies').retry('stuck')).toEqual({ parked: 0 });
    await next.import([add('stuck', 4)]);
    await expectExact(next);
    expect((await next.verify('tallies')).ok).toBe(true);
  });

  test('a discarded event stays out, also of a verify and a rebuild', async () => {
    const app = await openApp(broken, await fresh());
    await park(app, [BAD, 1, BAD, 2]);
    const parked = app.parked('tallies');
    const [first, fine, second] = (await collect(parked.list())).map(({ position }) => position);
    expect(await parked.discard('stuck', first!)).toEqual({ parked: 2, discarded: true });
    expect(await parked.discard('stuck', first!)).toEqual({ parked: 2, discarded: false });
    await expectError(parked.discard('stuck', fine!), 'not-found');
    await expectError(parked.discard('stuck', undefined as never), 'invalid-input', 'position');
    expect(await parked.discard('stuck', second!)).toEqual({ parked: 0, discarded: true });

    const row = { kind: 'tally', count: 2, total: 3, last: 2 };
    expect((await tableOf(app).get('stuck'))?.row).toEqual(row);
    expect(await app.verify('tallies')).toMatchObject({ ok: true, rows: 2 });
    await app.rebuild('tallies');
    expect((await tableOf(app).get('stuck', latest))?.row).toEqual(row);
    expect(await parkedIn(app)).toEqual([]);
  });
});

test('a rebuild parks what still fails, and a long queue is retried whole', async () => {
  const store = embedded.fresh();
  const app = await openApp(broken, { store });
  await park(app, [1, BAD, ...times(1_200, (at) => 100 + at)]);
  const parked = await parkedIn(app);
  await app.rebuild('tallies');
  expect(await parkedIn(app)).toEqual(parked);
  expect((await app.verify('tallies')).ok).toBe(true);
  await app.close();

  const next = await openApp(mended, { store });
  expect(await next.parked('tallies').retry()).toEqual({ parked: 0 });
  await expectExact(next);
});

test('an event whose row cannot be told halts all the same', async () => {
  const { app, table } = await openThings({ onError: 'park', id: () => ({}) });
  await app.import([set('a')]);
  await expectError(table.get('a', latest), 'halted', 'no usable id');
});
