import type { App } from 'indextable';
import { expect, test } from 'vitest';
import { collect, latest, openApp } from '../support/apps.js';
import type { LogServer } from '../support/log-server/log-server.js';
import { freshLogServer } from '../support/logs.js';
import { eventually, expectError } from '../support/outcomes.js';
import { embedded } from '../support/stores.js';
import { customer, customers, mailboxes, mailer, notes, orders, people } from './people.js';
import { tablesOf, trace } from './traces.js';

const MARKER = 'zqxmarker';
const EMAIL = `${MARKER}@example.com`;
const ADA = 'customer-ada';
const BO = 'bo@example.com';

type People = Awaited<ReturnType<typeof start>>['app'];

async function start() {
  const server = await freshLogServer();
  const options = { store: embedded.fresh(), log: server.url };
  const app = await openApp(people, options);
  await app.dispatch('SetEmail', { id: 'bo', email: BO });
  await app.dispatch('Place', { id: 'o1', customerId: 'ada', email: BO, address: { street: 'A Road' } });
  return { server, options, app };
}

const tablesIn = (app: Pick<App, 'query'>) =>
  Promise.all(people.projections.map(({ name }) => collect(app.query(name).scan(latest))));

async function plant(app: People) {
  await app.import([{ stream: ADA, type: 'Registered', data: { email: `old.${EMAIL}` } }]);
  for (const key of ['first', 'again']) {
    const options = { idempotencyKey: `${key} ${MARKER}`, metadata: { by: MARKER } };
    await app.dispatch('SetEmail', { id: 'ada', email: EMAIL }, options);
  }
  await app.dispatch('Note', { id: 'ada', text: MARKER, times: 200 });
  for (const word of ['remind', 'doomed', 'ask', 'poison']) {
    await app.dispatch('Note', { id: 'ada', text: `${word} ${MARKER}` });
  }
  await eventually(async () => expect((await app.status()).reactions[0]).toMatchObject({ parked: 2, queued: 0 }));
  await tablesIn(app);
}

/** Everything that the app can be asked, in which Ada might show. */
async function answersOf(app: People) {
  const tables = await tablesIn(app);
  const lists = {
    read: app.read(customer, 'ada'),
    readAll: app.readAll(),
    export: app.export(),
    ownHistory: app.query(customers).history('ada'),
    sharedHistory: app.query(mailboxes).history('all'),
    parkedRows: app.parked(notes).list(),
    parkedReactions: app.parked(mailer).list(),
    entries: app.query(orders).index.byLabel.iterate([]),
  };
  const answers: Record<string, unknown> = {
    tables,
    totals: await app.query(customers).totals.perEmail.list([]),
    load: await app.load(customer, 'ada'),
    pastLoad: await app.load(customer, 'ada', { asOf: new Date() }),
    status: await app.status(),
  };
  for (const [name, list] of Object.entries(lists)) answers[name] = await collect<unknown>(list);
  return answers;
}

const withMarker = (answers: Record<string, unknown>) =>
  Object.keys(answers).filter((name) => JSON.stringify(answers[name]).includes(MARKER));

async function expectClean(app: People) {
  const answers = await answersOf(app);
  expect(withMarker(answers)).toEqual([]);
  expect(answers).toMatchObject({
    tables: [
      [{ id: 'bo' }],
      [{ id: 'o1', row: { customer: null } }],
      ['all', BO].map((id) => ({ id, row: { seen: [BO, BO] } })),
      [],
    ],
    load: { state: null, revision: -1 },
    readAll: [{ stream: 'customer-bo' }, { stream: 'order-o1' }],
    export: [{ stream: 'customer-bo' }, { stream: 'order-o1' }, { stream: ADA, type: '$erased' }],
    ...{ read: [], ownHistory: [], parkedRows: [], parkedReactions: [] },
    status: { erasures: [], reactions: [{ nextTimerAt: null, parked: 0 }] },
  });
  await expectError(app.dispatch('Note', { id: 'ada', text: 'hello' }), 'stream-deleted');
}

/** The types of the events in `$all` whose bytes have the marker. */
const typesWithMarker = ({ database }: LogServer) =>
  [...new Set(database.records.filter(({ response }) => response.includes(MARKER)).map(({ type }) => type))].sort();

test('the store and all answers are clean before and after a scavenge, which takes the bytes', async () => {
  const find = trace(MARKER);
  const { server, options, app } = await start();
  await plant(app);
  const before = await answersOf(app);
  expect(withMarker(before)).toEqual(expect.arrayContaining(Object.keys(before).filter((name) => name !== 'status')));
  expect(tablesOf(await find(options.store))).toEqual(expect.arrayContaining(['customers.rows', 'snapshots']));

  await app.erase(ADA);

  expect(await find(options.store)).toEqual([]);
  const expectAllClean = async () => {
    await expectClean(app);
    await app.rebuild(people.projections);
    await expectClean(app);
    for (const store of [options.store, embedded.fresh()]) {
      const other = await openApp(people, { ...options, store });
      await expectClean(other);
      await other.close();
      expect(await find(store)).toEqual([]);
    }
  };
  await expectAllClean();
  expect(typesWithMarker(server)).toEqual(expect.arrayContaining(['Registered', 'Moved', 'Noted']));

  server.database.scavenge();

  await expectAllClean();
  for (const each of people.projections) expect(await app.verify(each)).toMatchObject({ ok: true });
  expect(typesWithMarker(server)).toEqual([]);
});

test.for(['before', 'after'])('%s a scavenge, a unique key is free and an idempotency key is not', async (when) => {
  const { server, app } = await start();
  await app.dispatch('SetEmail', { id: 'ada', email: EMAIL }, { idempotencyKey: 'sign-up' });
  await app.erase(ADA);
  if (when === 'after') server.database.scavenge();

  const again = app.dispatch('SetEmail', { id: 'cy', email: EMAIL }, { idempotencyKey: 'sign-up' });
  await expectError(again, 'idempotency-conflict', 'erased');
  await app.dispatch('SetEmail', { id: 'cy', email: EMAIL });

  await expectError(app.dispatch('SetEmail', { id: 'di', email: EMAIL }), 'duplicate-key');
  expect((await app.query(customers).index.byEmail.ids(EMAIL, latest)).items).toEqual(['cy']);
});

test("consumers that stood at an erased stream's event go on after a scavenge", async () => {
  const { server, options, app } = await start();
  await app.dispatch('SetEmail', { id: 'ada', email: EMAIL });
  await app.dispatch('Note', { id: 'ada', text: `remind ${MARKER}` });
  await eventually(async () => expect((await app.status()).reactions[0]!.nextTimerAt).not.toBeNull());
  await app.pause(mailer);
  await app.dispatch('Note', { id: 'ada', text: MARKER });
  await tablesIn(app);
  for (const each of people.projections) await app.pause(each);
  await app.erase(ADA);
  await app.close();
  server.database.scavenge();

  const next = await openApp(people, options);
  for (const each of [...people.projections, mailer]) await next.resume(each);

  await expectClean(next);
  await next.dispatch('Note', { id: 'bo', text: 'remind me' });
  await eventually(async () => expect((await next.status()).reactions[0]!.nextTimerAt).not.toBeNull());
  expect((await next.status()).problems).toEqual([]);
});

test('redact is refused with the reason, and changes nothing', async () => {
  const { app } = await start();
  for (const dryRun of [true, false]) {
    const redacting = app.redact('customer-bo', { Registered: { email: '' } }, { dryRun });
    await expectError(redacting, 'invalid-input', /EventStoreDB cannot change an event.*erase/);
  }
  expect(await collect(app.read(customer, 'bo'))).toMatchObject([{ data: { email: BO } }]);
  expect((await app.status()).erasures).toEqual([]);
});
