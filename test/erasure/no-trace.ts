import { defineApp, defineProjection, type App } from 'indextable';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { gate } from '../reactions/shop.js';
import { collect, latest, openApp, type setUps } from '../support/apps.js';
import { eventually, times } from '../support/outcomes.js';
import { around } from '../support/store-spies.js';
import {
  aggregates,
  customer,
  customers,
  customersOf,
  events,
  mailboxes,
  mailer,
  notes,
  orders,
  people,
} from './people.js';
import { everyItem, tablesOf, trace } from './traces.js';

const MARKER = 'zqxmarker';
const EMAIL = `${MARKER}@example.com`;
const ADA = 'customer-ada';

/** Halts on a note that starts with "poison", and quotes it. */
const strictOf = (name: string) =>
  defineProjection({
    ...{ name, version: 1, events, row: z.object({}) },
    on: { Noted: (_, { data }) => (data.text.startsWith('poison') ? JSON.parse(data.text.slice(7, 16)) : {}) },
  });

type Options = Awaited<ReturnType<(typeof setUps)[number]['fresh']>>;

const settled = async (app: Pick<App, 'query'>) => {
  for (const name of ['customers', 'orders', 'mailboxes', 'notes']) await collect(app.query(name).scan(latest));
};

/** Drives the marker everywhere. The rebuild that it leaves under way has spilled, and goes on once it is released. */
async function plant(options: Options, keyed: string) {
  const stopped = await openApp(defineApp({ aggregates, projections: [customersOf(0)] }), options);
  const older = await openApp(defineApp({ aggregates, projections: [customersOf(1)] }), options);
  const config = defineApp({ ...people, projections: [...people.projections, strictOf('strict')] });
  const app = await openApp(config, { ...options, tuning: { rebuildBytes: 2_000 } });
  const second = await openApp(people, { ...options, workers: false });

  await app.dispatch('SetEmail', { id: 'bo', email: 'bo@example.com' });
  const others = () =>
    app.import(times(1_100, (at) => ({ stream: `customer-${at % 60}`, type: 'Noted', data: { text: '' } })));
  await others();
  // An import's claim, and the record of a command without events, stand apart from the stream's events.
  await app.import([{ stream: ADA, type: 'Registered', data: { email: `old.${EMAIL}` } }]);
  await app.dispatch(
    'SetEmail',
    { id: 'ada', email: EMAIL },
    { idempotencyKey: `first ${keyed}`, metadata: { keyed } },
  );
  await app.dispatch('SetEmail', { id: 'ada', email: EMAIL }, { idempotencyKey: `again ${keyed}` });
  await app.dispatch('Note', { id: 'ada', text: MARKER, times: 200 });
  for (const word of ['remind', 'doomed', 'ask', 'poison', 'poison']) {
    await app.dispatch('Note', { id: 'ada', text: `${word} ${MARKER}` });
  }
  await app.dispatch('Place', {
    id: 'o1',
    customerId: 'ada',
    email: 'shop@example.com',
    address: { street: 'A Road' },
  });
  await app.dispatch('Place', { id: 'o2', customerId: 'bo', email: 'bo@example.com', address: { street: 'B Road' } });
  await others();
  await settled(app);
  // Only a small commit lists the hashes of its index keys.
  await app.dispatch('Note', { id: 'ada', text: `last ${MARKER}` });
  await settled(app);
  const [{ position }] = (await collect(app.parked(notes).list())) as [{ position: string }];
  await app.parked(notes).discard('ada', position);
  await eventually(async () => expect((await app.status()).reactions[0]).toMatchObject({ parked: 4, queued: 0 }));
  await eventually(async () => expect((await app.status()).projections.at(-1)!.state).toBe('halted'));
  await expect(app.rebuild('strict')).rejects.toThrow(MARKER);
  for (const each of [stopped, older]) await each.query('customers').get('ada', latest);
  await stopped.close();
  expect((await second.load(customer, 'ada')).state).toEqual({ email: EMAIL });
  await second.query(customers).get('ada');
  await app.pause(orders);

  const [spilled, released] = [gate(), gate()];
  onTestFinished(released.open);
  around('dropTable', async (proceed, name) => {
    if (name.endsWith('.spill')) await (spilled.open(), released.opened);
    await proceed();
  });
  const rebuilding = app.rebuild(notes);
  await spilled.opened;
  return { app, older, second, rebuilding, release: released.open };
}

const topicsIn = (items: string[]) =>
  items.filter((item) => /"projection":"(customers|orders)".*"commits":\["[^\]]*\w/.test(item));

const STORED = [
  ...['control', 'customers.index.byEmail', 'customers.index.byShouted', 'customers.notes', 'customers.rows'],
  ...['customers.totals.perEmail', 'mailboxes.notes', 'mailboxes.rows', 'notes.notes', 'notes.spill'],
  ...['orders.index.byEmail', 'orders.index.byLabel', 'orders.joined.customer', 'orders.notes', 'orders.rows'],
  ...['orders.totals.perEmail', 'snapshots'],
];

const LOG = ['log.pages', 'log.streams'];

export function testNoTrace(some: typeof setUps): void {
  describe.for(some)('on the $name', ({ name, available, fresh }) => {
    const isBuiltIn = name.startsWith('built-in');

    test.runIf(available)('erase leaves neither a marker nor a hash of it in any table', async () => {
      const [options, find] = [await fresh(), trace(MARKER)];
      const { app, older, second, rebuilding, release } = await plant(options, MARKER);
      expect(tablesOf(await find(options.store))).toEqual(
        expect.arrayContaining(isBuiltIn ? [...STORED, ...LOG] : STORED),
      );
      expect(topicsIn(await everyItem(options.store))).not.toEqual([]);

      const erasing = app.erase(ADA);
      await eventually(async () =>
        expect((await second.status()).erasures).toMatchObject([{ kind: 'erase', streams: 1 }]),
      );
      release();
      expect(await erasing).toEqual({
        streams: [{ stream: ADA, events: 208, wasErased: false }],
        projections: ['customers', 'orders', 'mailboxes', 'notes', 'strict'],
        dropped: [{ projection: 'customers', generation: 1 }],
      });
      expect(await find(options.store)).toEqual([]);
      expect(topicsIn(await everyItem(options.store))).toEqual([]);
      await rebuilding;

      for (const each of [app, second]) {
        expect(await each.load(customer, 'ada')).toEqual({ state: null, revision: -1 });
        expect(await collect(each.read(ADA))).toEqual([]);
        expect((await each.query(orders).get('o1'))!.row.customer).toBeNull();
        expect((await each.query(mailboxes).get('all'))!.row.seen).toEqual([
          'bo@example.com',
          'shop@example.com',
          'bo@example.com',
        ]);
        const answers = [
          each.export(),
          each.readAll(),
          each.query(mailboxes).history('all'),
          each.parked(mailer).list(),
        ];
        expect(JSON.stringify(await Promise.all(answers.map((all) => collect<unknown>(all))))).not.toContain(MARKER);
        await expect(each.dispatch('Note', { id: 'ada', text: 'hello' })).rejects.toMatchObject({
          code: 'stream-deleted',
        });
      }
      expect((await collect(older.query('customers').scan())).map(({ id }) => id)).toEqual(['bo']);
      await app.resume(orders);
      await eventually(async () =>
        expect(await app.status()).toMatchObject({ problems: [], reactions: [{ nextTimerAt: null, parked: 0 }] }),
      );
      expect(await find(options.store)).toEqual([]);
      for (const each of people.projections) expect(await app.verify(each)).toMatchObject({ ok: true });
      await second.dispatch('SetEmail', { id: 'cy', email: EMAIL });
      await expect(app.dispatch('SetEmail', { id: 'di', email: EMAIL })).rejects.toMatchObject({
        code: 'duplicate-key',
      });
    });

    test.runIf(available && isBuiltIn)('nor does redact, and what was under way goes on', async () => {
      const [options, find] = [await fresh(), trace(MARKER)];
      const { app, older, second, rebuilding, release } = await plant(options, 'key');
      const { revision } = await second.load(customer, 'ada');
      expect(tablesOf(await find(options.store))).toEqual(expect.arrayContaining([...STORED, ...LOG]));

      const gone = { email: 'gone@example.com' };
      const redacting = app.redact(ADA, { Registered: gone, Moved: gone, Noted: { text: 'gone' } });
      await eventually(async () => expect((await second.status()).erasures).toMatchObject([{ kind: 'redact' }]));
      release();
      expect((await redacting).streams).toEqual([{ stream: ADA, events: 208, wasErased: false }]);
      expect(await find(options.store)).toEqual([]);
      await rebuilding;

      expect((await second.load(customer, 'ada')).state).toEqual(gone);
      expect((await second.query(orders).get('o1'))!.row.customer).toEqual(gone);
      expect((await older.query('customers').get('ada'))!.row).toEqual({ ...gone, note: 'gone' });
      const exported = await collect(second.export());
      expect(JSON.stringify(exported)).not.toContain(MARKER);
      expect(exported.flatMap(({ timers = [] }) => timers.map(({ input }) => input)).join()).toContain('done: gone');
      const stale = second.dispatch('Note', { id: 'ada', text: 'late' }, { expectedRevision: revision });
      await expect(stale).rejects.toMatchObject({ code: 'revision-conflict' });
      for (const idempotencyKey of ['first key', 'again key']) {
        await second.dispatch('SetEmail', { id: 'ada', email: EMAIL }, { idempotencyKey });
      }
      await expect(app.dispatch('SetEmail', { id: 'cy', ...gone })).rejects.toMatchObject({ code: 'duplicate-key' });
      await app.resume(orders);
      for (const each of people.projections) expect(await app.verify(each)).toMatchObject({ ok: true });
      expect(await find(options.store)).toEqual([]);
      await second.dispatch('SetEmail', { id: 'cy', email: EMAIL });
    });
  });
}
