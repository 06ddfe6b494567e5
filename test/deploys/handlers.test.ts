import { firstValueFrom, NEVER, ReplaySubject, Subject } from 'rxjs';
import { defineApp, defineEvents, defineProjection, type App, type AppOptions } from 'indextable';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { digestOfCode } from '../../src/schemas/code-digest.js';
import { Catalog } from '../../src/tables/catalog.js';
import { latest, openApp, setUps } from '../support/apps.js';
import { eventually, times } from '../support/outcomes.js';
import { around } from '../support/store-spies.js';
import { embedded } from '../support/stores.js';

const events = defineEvents({ Paid: z.object({ amount: z.number() }) });
type Handler = (row: { total: number } | null, event: { data: { amount: number } }) => { total: number };
const release = (Paid: Handler, version = 1) => {
  const row = z.object({ total: z.number() });
  return defineApp({
    projections: [defineProjection({ name: 'sums', version, events, category: 'sum', row, on: { Paid } })],
  });
};
const plain: Handler = (row, { data }) => ({ total: (row?.total ?? 0) + data.amount });
const reworded: Handler = (row, { data }) => ({ total: data.amount + (row ? row.total : 0) });
const withFee: Handler = (row, { data }) => ({ total: (row?.total ?? 0) + data.amount + (data.amount > 100 ? 5 : 0) });

const paid = (id: string | number, amount: number) => ({ stream: `sum-${id}`, type: 'Paid', data: { amount } });
const totalOf = async (app: App<unknown>) =>
  (await app.query<{ total: number }, unknown>('sums').get('big', latest))?.row.total;
const blamesVersion = (app: App<unknown>) =>
  eventually(async () =>
    expect(await app.status()).toMatchObject({
      ok: false,
      ready: true,
      problems: [expect.stringContaining('"version"')],
    }),
  );
const generationsIn = async (store: string) =>
  (await new Catalog([], await embedded.open(store), { views: NEVER }).read('sums')).generations;
const checkIn = async (store: string) => (await generationsIn(store))[0]?.handlerCheck;

/** The samples are taken from the first events, which are all small. */
async function deployed(places: AppOptions, handler = plain, later = [paid('big', 500)]) {
  const app = await openApp(release(handler), places);
  await app.import([...times(10, (n) => paid(n, 1)), ...later]);
  await totalOf(app);
  return app;
}

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('a changed handler that the samples miss ends in a status that names the version', async () => {
    const places = await fresh();
    await (await deployed(places)).close();
    const app = await openApp(release(withFee), places);
    await blamesVersion(app);
    await blamesVersion(await openApp(release(withFee), { ...places, workers: false }));

    const raised = await openApp(release(withFee, 2), places);
    expect(await totalOf(raised)).toBe(505);
    expect((await raised.status()).ok).toBe(true);
    await app.verify('sums', { repair: true });
    expect([await totalOf(app), (await app.status()).ok]).toEqual([505, true]);
  });
});

test('what old code writes while both run is checked once it has gone', async () => {
  const store = embedded.fresh();
  await (await deployed({ store }, withFee, [])).close();
  const [next, old] = [
    await openApp(release(withFee), { store, workers: 'standby' }),
    await openApp(release(plain), { store }),
  ];
  await eventually(async () => expect(await checkIn(store)).toMatchObject({ problem: null }));
  await old.import([paid('big', 500)]);
  expect(await totalOf(old)).toBe(500);
  await Promise.all([old.close(), next.close()]);
  await blamesVersion(await openApp(release(withFee), { store }));
});

test('a handler that is only reworded is checked once, and raises no alarm', async () => {
  const store = embedded.fresh();
  await (await deployed({ store })).close();
  const app = await openApp(release(reworded), { store });
  await eventually(async () => expect(await checkIn(store)).toMatchObject({ problem: null }));
  const check = await checkIn(store);
  await app.import([paid('big', 1)]);
  await totalOf(app);
  await app.close();

  const again = await openApp(release(reworded), { store });
  await again.import([paid('big', 1)]);
  expect([await totalOf(again), (await again.status()).ok, await checkIn(store)]).toEqual([502, true, check]);
});

test('a changed helper, which no digest shows, is found by the check that follows a restart', async () => {
  const through =
    (helper: Handler): Handler =>
    (row, event) =>
      helper(row, event);
  const store = embedded.fresh();
  await (await deployed({ store }, through(plain))).close();
  await blamesVersion(await openApp(release(through(withFee)), { store, repair: { every: 200 } }));
});

test('an erasure stops a check at once and without an alarm, and the check is made again', async () => {
  const store = embedded.fresh();
  await (await deployed({ store }, plain, [...times(5_000, (n) => paid(n, 1)), paid('big', 500)])).close();
  const [comparing, cancelled] = [new Subject<void>(), new ReplaySubject<void>()];
  let scansOfCopy = 0;
  around('scan', async (proceed, { name }) => {
    if (!name.endsWith('sums.g2.rows')) return proceed();
    scansOfCopy++;
    comparing.next();
    return firstValueFrom(cancelled).then(proceed);
  });
  const troubles: unknown[] = [];
  const onActivity = (activity) => activity.type === 'trouble' && troubles.push(activity);
  const [app] = await Promise.all([openApp(release(withFee), { store, onActivity }), firstValueFrom(comparing)]);

  const erasing = app.erase('sum-7');
  await eventually(async () => expect(await generationsIn(store)).toHaveLength(1));
  cancelled.next();
  await erasing;
  expect(scansOfCopy).toBeLessThanOrEqual(2);
  await blamesVersion(app);
  expect(troubles).toEqual([]);
});

test('changed code that can no longer replay the log says so', async () => {
  const store = embedded.fresh();
  await (await deployed({ store })).close();
  const strict: Handler = (row, event) => (event.data.amount > 100 ? (undefined as never) : plain(row, event));
  const app = await openApp(release(strict), { store });
  await blamesVersion(app);
  expect((await app.status()).problems[0]).toContain('"sum-big"');
});

test("code's digest ignores layout, comments and random defaults, and no more", () => {
  const digestOf = (source: string) => digestOfCode((0, eval)(source));
  expect(digestOf(`(a) => { /* why */ return f(a, 'x',); }`)).toBe(digestOf('a=>{\n return f(a, "x")\n}'));
  expect(digestOf(`(a) => a.replace(' ', '')`)).not.toBe(digestOf(`(a) => a.replace('', '')`));

  const schema = (country = 'GB') =>
    z.object({
      id: z.string().default(() => `${Math.random()}`),
      at: z.number().default(Date.now),
      country: z.string().default(country),
    });
  const used = schema();
  used.parse({});
  expect(digestOfCode(used)).toBe(digestOfCode(schema()));
  expect(digestOfCode(used)).not.toBe(digestOfCode(schema('US')));
  expect(digestOfCode(z.string().trim())).not.toBe(digestOfCode(z.string().toLowerCase()));
});
