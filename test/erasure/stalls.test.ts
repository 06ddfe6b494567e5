import { defineApp, defineProjection, IndexTableError } from 'indextable';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { gate } from '../reactions/shop.js';
import { collect, latest, openApp } from '../support/apps.js';
import { eventually, times } from '../support/outcomes.js';
import { around, meterReads, touches } from '../support/store-spies.js';
import { embedded, stores } from '../support/stores.js';
import { createWrappedApp, type Interceptor } from '../support/wrapped-app.js';
import { aggregates, customer, customers, events, mailboxes, orders } from './people.js';
import { tablesOf, trace } from './traces.js';

const EMAIL = 'zqxmarker@example.com';
const ADA = 'customer-ada';
const writers = defineApp({ aggregates });
const projecting = defineApp({ aggregates, projections: [customers, orders, mailboxes] });
const filler = (count: number) => times(count, (at) => ({ stream: `other-${at % 100}`, type: 'Filler', data: {} }));

/** Stalls the first call that fits, as a frozen process would, until `wake`. */
function stallAt(fits: (method: string, args: unknown[]) => boolean) {
  const [stalled, woken, done] = [gate(), gate(), gate()];
  let isUsed = false;
  const interceptor: Interceptor = (method, real, args) => {
    if (isUsed || !fits(method, args)) return real(...args);
    isUsed = true;
    stalled.open();
    return woken.opened.then(() => real(...args)).finally(done.open);
  };
  onTestFinished(woken.open);
  return { interceptor, stalled: stalled.opened, wake: () => (woken.open(), done.opened) };
}

async function frozenApp(store: string, parts: Parameters<typeof createWrappedApp>[2]) {
  const app = await createWrappedApp(writers, { store, workers: false }, parts);
  onTestFinished(() => app.close());
  return app;
}

/** A copier that stalls with the chunks of Ada's first page in hand. */
async function stalledCopier(store: string) {
  const stall = stallAt(
    (method, [table, items]) => method === 'load' && !Array.isArray(items) && /streams/.test(JSON.stringify(table)),
  );
  const frozen = await frozenApp(store, { store: stall.interceptor });
  await frozen.dispatch('SetEmail', { id: 'ada', email: EMAIL }, { idempotencyKey: EMAIL });
  await frozen.import(filler(2_000));
  await stall.stalled;
  return stall;
}

describe.for(stores)('on the $name store', ({ available, fresh }) => {
  test.runIf(available)("a stalled copier's old claim does not hide the key's next owner", async () => {
    const store = fresh();
    const { wake } = await stalledCopier(store);
    const app = await openApp(writers, { store, workers: false });
    await app.erase(ADA);
    await wake();
    await app.dispatch('SetEmail', { id: 'bo', email: EMAIL });
    await app.import(filler(4_000));

    const later = await openApp(writers, { store, workers: false });
    await expect(later.dispatch('SetEmail', { id: 'cy', email: EMAIL })).rejects.toMatchObject({
      code: 'duplicate-key',
    });
    await later.dispatch('SetEmail', { id: 'cy', email: 'cy@example.com' }, { idempotencyKey: EMAIL });
    await later.import(filler(2_000));
    expect(await later.verifyLog()).toMatchObject({ faults: [] });
  });
});

test("nor where it takes the new claim's place in the stream table", async () => {
  const store = embedded.fresh();
  const { wake } = await stalledCopier(store);
  const app = await openApp(writers, { store, workers: false });
  await app.erase(ADA);
  await app.dispatch('SetEmail', { id: 'bo', email: EMAIL });
  await wake();
  // This has the new claim copied, and leaves no page in any tail.
  await app.erase('other-1');
  await app.close();

  const later = await openApp(writers, { store, workers: false });
  await expect(later.dispatch('SetEmail', { id: 'cy', email: EMAIL })).rejects.toMatchObject({ code: 'duplicate-key' });
});

test('what stalled processes put back is never served, and a worker sweeps it away', async () => {
  const [store, find] = [embedded.fresh(), trace('zqxmarker')];
  const copier = await stalledCopier(store);
  const snapshot = stallAt((method, [commit]) => method === 'commit' && touches(commit as never, 'snapshots'));
  const noting = (await frozenApp(store, { store: snapshot.interceptor })).dispatch('Note', {
    id: 'ada',
    text: '',
    times: 200,
  });
  await snapshot.stalled;
  const app = await openApp(projecting, { store });
  await app.erase(ADA);
  await Promise.all([copier.wake(), snapshot.wake(), noting]);

  expect(tablesOf(await find(store))).toEqual(['log.streams', 'snapshots']);
  expect((await app.load(customer, 'ada')).state).toBeNull();
  expect(await collect(app.read(ADA))).toEqual([]);
  await app.close();
  await openApp(projecting, { store, repair: { every: 100 } });
  await eventually(async () => expect(await find(store)).toEqual([]));
});

test('a claim that was prepared before an erasure does not win the key beside a later one', async () => {
  const store = embedded.fresh();
  const app = await openApp(writers, { store });
  await app.dispatch('SetEmail', { id: 'ada', email: EMAIL });
  await app.dispatch('SetEmail', { id: 'ada', email: 'ada@example.com' });
  const { interceptor, stalled, wake } = stallAt(
    (method, args) => method === 'append' && JSON.stringify(args).includes(EMAIL),
  );
  const late = (await frozenApp(store, { log: interceptor })).dispatch('SetEmail', { id: 'cy', email: EMAIL });
  await stalled;
  await app.erase(ADA);
  await app.dispatch('SetEmail', { id: 'bo', email: EMAIL });
  await Promise.all([wake(), expect(late).rejects.toMatchObject({ code: 'duplicate-key' })]);
});

test.for([
  { name: 'with events', email: 'next.zqxmarker@example.com' },
  { name: 'without events', email: EMAIL },
])('a stalled command $name leaves nothing once its stream is erased', async ({ email }) => {
  const [store, find] = [embedded.fresh(), trace('zqxmarker')];
  const app = await openApp(writers, { store });
  await app.dispatch('SetEmail', { id: 'ada', email: EMAIL });
  const { interceptor, stalled, wake } = stallAt((method) => method === 'append');
  const late = (await frozenApp(store, { log: interceptor })).dispatch(
    'SetEmail',
    { id: 'ada', email },
    { idempotencyKey: 'k' },
  );
  await stalled;
  await app.erase(ADA);
  await Promise.all([wake(), expect(late).rejects.toMatchObject({ code: 'stream-deleted' })]);
  expect(await find(store)).toEqual([]);
});

test('a paused projection does not take the erased events that its process had already read', async () => {
  const [store, find] = [embedded.fresh(), trace('zqxmarker')];
  // The erasure does not stop this one, so the process goes on following the log.
  const bystander = defineProjection({
    name: 'bystander',
    version: 1,
    events,
    category: 'order',
    row: z.object({}),
    on: {},
  });
  const app = await openApp(defineApp({ aggregates, projections: [customers, mailboxes, bystander] }), { store });
  await app.dispatch('Note', { id: 'bo', text: '' });
  await app.query(bystander).get('o1', latest);
  await app.pause(mailboxes);
  await app.dispatch('SetEmail', { id: 'ada', email: EMAIL });
  await app.query(customers).get('ada', latest);
  await app.erase(ADA);
  await app.resume(mailboxes);
  expect(await app.query(mailboxes).get('all', latest)).toBeUndefined();
  expect(await find(store)).toEqual([]);
});

test.for(['customers.g1.rows', 'orders.g1.joined', 'mailboxes.g1.rows', 'log.streams', 'snapshots'])(
  'an erasure that is cut short at a write to %s shows in the status, and a worker finishes it',
  async (table) => {
    const [store, find] = [embedded.fresh(), trace('zqxmarker')];
    const first = await openApp(projecting, { store });
    await first.dispatch('SetEmail', { id: 'ada', email: EMAIL }, { idempotencyKey: EMAIL });
    await first.dispatch('Note', { id: 'ada', text: '', times: 200 });
    await first.dispatch('Place', { id: 'o1', customerId: 'ada', email: '', address: { street: '' } });
    for (const { name } of projecting.projections) await collect(first.query(name).scan(latest));
    await first.close();

    let isDown = true;
    around('commit', (proceed, commit) =>
      isDown && touches(commit, table) ? Promise.reject(new IndexTableError('unavailable', 'Cut off')) : proceed(),
    );
    const dying = await openApp(projecting, { store, workers: false });
    await expect(dying.erase(ADA)).rejects.toThrow('Cut off');
    await dying.close();
    isDown = false;
    expect(await find(store)).not.toEqual([]);
    const { erasures, problems } = await (await openApp(projecting, { store, workers: false })).status();
    expect(erasures).toMatchObject([{ kind: 'erase', streams: 1 }]);
    expect(problems).toEqual([expect.stringContaining('is unfinished, and no process is at work on it')]);

    const worker = await openApp(projecting, { store });
    await eventually(async () => expect(await worker.status()).toMatchObject({ erasures: [], problems: [] }));
    expect(await find(store)).toEqual([]);
    for (const each of projecting.projections) expect(await worker.verify(each)).toMatchObject({ ok: true });
  },
);

test('erasing a stream with default ids reads no more of a long log than of a short one', async () => {
  const readsWith = async (events: number) => {
    const app = await openApp(defineApp({ aggregates, projections: [customers, orders] }));
    await app.dispatch('SetEmail', { id: 'ada', email: EMAIL }, { idempotencyKey: 'k' });
    await app.import(filler(events));
    await Promise.all([customers, orders].map(({ name }) => collect(app.query(name).scan(latest))));
    return (await meterReads('log.pages')(() => app.erase(ADA))).documents;
  };
  expect(await readsWith(40_000)).toBeLessThan((await readsWith(4_000)) + 8);
});
