import {
  defineAggregate,
  defineApp,
  defineEvents,
  defineProjection,
  defineReaction,
  versioned,
  type App,
} from 'indextable';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { collect, latest, openApp } from '../support/apps.js';
import { eventually, times } from '../support/outcomes.js';
import { embedded } from '../support/stores.js';
import { aggregates, customers, events, mailboxes } from './people.js';

const place = (id: string, email: string) => ({ id, customerId: '', email, address: { street: '' } });

describe('a row that needed the erased events', () => {
  const ordersPerEmail = (onError: 'halt' | 'park') =>
    defineProjection({
      ...{ name: 'counts', version: 1, events, onError },
      row: z.object({ orders: z.int() }),
      id: ({ data }) => data.email,
      on: { Registered: () => ({ orders: 0 }), Placed: (row) => ({ orders: row!.orders + 1 }) },
    });

  test.for(['halt', 'park'] as const)('is removed, and the projection does as "%s" says', async (onError) => {
    const app = await openApp(defineApp({ aggregates, projections: [ordersPerEmail(onError)] }));
    await app.dispatch('SetEmail', { id: 'ada', email: 'a@example.com' });
    const { position } = await app.dispatch('Place', place('o1', 'a@example.com'));
    expect((await app.query('counts').get('a@example.com', latest))!.row).toEqual({ orders: 1 });
    await app.erase('customer-ada');

    expect(await collect(app.query('counts').scan())).toEqual([]);
    const { ok, projections } = await app.status();
    expect([ok, projections[0]!.parked, projections[0]!.state === 'halted']).toEqual([false, 1, onError === 'halt']);
    expect(await collect(app.parked('counts').list())).toMatchObject([
      { position, error: expect.stringContaining('orders') },
    ]);
    await app.parked('counts').discard('a@example.com', position);
    await app.resume('counts');
    expect(await app.query('counts').get('a@example.com', latest)).toBeUndefined();
    expect(await app.verify('counts')).toMatchObject({ ok: true });
  });
});

test('a handler may erase the stream of its own event', async () => {
  const erased: string[] = [];
  const forgetter = defineReaction({
    ...{ name: 'forgetter', events, services: (services: { app?: App }) => services },
    on: {
      Noted: async ({ stream }, { services }) =>
        void erased.push((await services.app!.erase(stream)).streams[0]!.stream),
    },
  });
  const services: { app?: unknown } = {};
  const app = (services.app = await openApp(
    defineApp({ aggregates, projections: [customers], reactions: [forgetter] }) as never,
    { services },
  ));
  await (app as App).dispatch('Note', { id: 'ada', text: 'forget me', times: 2 });
  await eventually(async () =>
    expect([erased, (await app.status()).reactions[0]!.queued]).toEqual([['customer-ada'], 0]),
  );
});

test('a key stays taken if another stream has it by now', async () => {
  const app = await openApp(defineApp({ aggregates }));
  await app.dispatch('SetEmail', { id: 'ada', email: 'shared@example.com' });
  await app.dispatch('SetEmail', { id: 'ada', email: 'ada@example.com' });
  await app.dispatch('SetEmail', { id: 'bo', email: 'shared@example.com' });
  await app.erase('customer-ada');
  const taking = app.dispatch('SetEmail', { id: 'cy', email: 'shared@example.com' });
  await expect(taking).rejects.toMatchObject({ code: 'duplicate-key' });
});

test('many calls at once, from two processes, each finish', async () => {
  const config = defineApp({ aggregates, projections: [customers, mailboxes] });
  const store = embedded.fresh();
  const apps = [await openApp(config, { store }), await openApp(config, { store })];
  for (const at of times(9, String)) await apps[0]!.dispatch('SetEmail', { id: at, email: `${at}@example.com` });
  await apps[0]!.query(mailboxes).get('all', latest);
  await Promise.all([
    ...times(8, (at) => apps[at % 2]!.erase([`customer-${at}`, `customer-${(at + 1) % 8}`])),
    apps[1]!.redact('customer-8', { Registered: { email: 'gone' } }),
  ]);
  expect((await apps[0]!.query(mailboxes).get('all'))!.row.seen).toEqual(['gone']);
  expect(await apps[1]!.verify(mailboxes)).toMatchObject({ ok: true });
});

test("a history's cursor from before an erasure brings nothing back", async () => {
  const app = await openApp(defineApp({ aggregates, projections: [mailboxes] }));
  for (const id of ['ada', 'bo']) await app.dispatch('SetEmail', { id, email: id });
  const { cursor } = await app.query(mailboxes).historyPage('all', { limit: 1 });
  await app.erase('customer-ada');
  expect((await app.query(mailboxes).historyPage('all', { cursor })).items).toMatchObject([
    { before: null, after: { seen: ['bo'] } },
  ]);
});

describe('redact', () => {
  const Lines = z.array(z.object({ to: z.string().min(2), gift: z.string().optional() }));
  const Sent = versioned(z.object({ recipient: z.string() })).upcast(z.object({ lines: Lines }), ({ recipient }) => ({
    lines: [{ to: recipient }],
  }));
  const parcel = defineAggregate({
    name: 'parcel',
    events: defineEvents({ Sent }, { renamed: { Posted: 'Sent' } }),
    state: z.object({ to: z.string().max(10) }),
    on: { Sent: (_, { data }) => ({ to: data.lines[0]!.to }) },
  });
  const linesOf = async (app: Pick<App, 'read'>, id: string) =>
    (await collect(app.read(parcel, id))).map(({ data }) => data.lines);

  async function parcels() {
    const app = await openApp(defineApp({ aggregates: [parcel] }));
    await app.import([
      { stream: 'parcel-new', type: 'Sent', version: 2, data: { lines: [{ to: 'Ada', gift: 'pen' }, { to: 'Bo' }] } },
      { stream: 'parcel-old', type: 'Posted', data: { recipient: 'Ada' } },
    ]);
    return app;
  }

  test('follows paths through arrays, older versions and renamed types, and can be repeated', async () => {
    const app = await parcels();
    await app.redact('parcel-new', { Sent: { 'lines.gift': '', 'lines.1.to': '--' } });
    expect(await linesOf(app, 'new')).toEqual([[{ to: 'Ada', gift: '' }, { to: '--' }]]);
    for (const events of [1, 0]) {
      const { streams } = await app.redact('parcel-old', { Sent: { 'lines.to': '--', recipient: '--' } });
      expect([streams[0]!.events, await linesOf(app, 'old')]).toEqual([events, [[{ to: '--' }]]]);
    }
  });

  test('refuses what would fail later or remove nothing, and changes nothing', async () => {
    const app = await parcels();
    const cases = [
      ['parcel-new', { Sent: { 'lines.to': '' } }, 'does not fit its schema'],
      ['parcel-new', { Sent: { 'lines.to': 'far too long a name' } }, 'failed in aggregate "parcel"'],
      ['parcel-new', { Sent: { 'lines.too': '--' } }, 'no Sent has the path "lines.too"'],
      ['parcel-new', { Send: { 'lines.to': '--' } }, 'unknown event type "Send"'],
      ['parcel-new', { Sent: { 'lines.to': undefined } }, 'needs a value'],
      ['parcel-new', {}, 'names no path'],
      ['parcel-old', { Sent: { 'lines.to': '--' } }, 'version 1 of Sent'],
      ['parcel-none', { Sent: { 'lines.to': '--' } }, 'There is no stream "parcel-none"'],
      ['indextable.amendments', { Sent: { 'lines.to': '--' } }, 'may not start with'],
    ] as const;
    for (const [stream, changes, problem] of cases) await expect(app.redact(stream, changes)).rejects.toThrow(problem);
    await app.redact('parcel-old', { Sent: { recipient: '--' } }, { dryRun: true });
    expect(await linesOf(app, 'old')).toEqual([[{ to: 'Ada' }]]);
    expect((await app.status()).erasures).toEqual([]);
  });
});
