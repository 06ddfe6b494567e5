import { fileURLToPath } from 'node:url';
import { binaryEvent, EventStoreDBClient } from '@eventstore/db-client';
import { defineApp } from 'indextable';
import { expect, test } from 'vitest';
import { cliOn, fromLines } from '../cli/cli.js';
import { expectProblem, served } from '../http/served.js';
import { collect, openApp } from '../support/apps.js';
import { freshLogServer } from '../support/logs.js';
import { bare, ledger, many, paid, totalsOf, UNLUCKY } from './ledger.js';

const CONFIG = fileURLToPath(new URL('ledger.ts', import.meta.url));
const EVENTS = [
  { ...paid('account-a/1', 1), recordedAt: '2020-01-01T00:00:00Z' },
  { stream: 'account-b', type: 'Counted', data: { grains: '18446744073709551615' } },
  { ...paid('account-a/1', 2, { note: '\u001b[2J' }), recordedAt: '2020-01-03T00:00:00Z' },
  bare('account-a/1', 'Closed'),
  paid('account-c', 5),
  paid('account-c', UNLUCKY),
];
const TOTALS = [
  ['account-a/1', null, 1],
  ['account-a/1', 1, 3],
  ['account-a/1', 3, null],
];

test('over HTTP, history needs admin', async () => {
  const [closed, open] = [await served(ledger), await served(ledger, { admin: true })];
  const documents = [(await closed.get('/openapi.json')).body, (await open.get('/openapi.json')).body];
  for (const path of ['/events', '/events/stream', '/aggregates/account/state', '/projections/balances/history']) {
    await expectProblem(closed.post(path, { id: 'a' }), 403, 'forbidden', '--admin');
    expect(documents.map(({ paths }) => path in paths)).toEqual([false, true]);
  }
  expect(documents[1].paths['/events'].post.requestBody.content['application/json'].schema.properties).toMatchObject({
    after: { type: 'string' },
    limit: { type: 'integer', maximum: 10_000 },
  });
});

test('over HTTP, events and histories come in pages', async () => {
  const { app, post } = await served(ledger, { admin: true }, { workers: false });
  await app.import(EVENTS as never);
  const paged = async (path: string, body: object) => {
    const pages = [];
    for (let cursor = null; pages.length === 0 || cursor; cursor = pages.at(-1).cursor) {
      pages.push((await post(path, { ...body, limit: 2, cursor })).body);
    }
    expect(pages[0].items).toHaveLength(2);
    return pages.flatMap(({ items }) => items);
  };
  const all = await paged('/events', {});
  expect(all).toMatchObject(EVENTS.map(({ stream, type, data }) => ({ stream, type, data })));
  expect(await paged('/events', { after: all[0].position, types: ['Paid'] })).toEqual([all[2], all[4], all[5]]);
  expect(await paged('/events/stream', { stream: 'account-a/1' })).toEqual([all[0], all[2], all[3]]);
  expect(await paged('/events/stream', { stream: 'account-a/1', from: 1 })).toEqual([all[2], all[3]]);
  expect(totalsOf(await paged('/projections/balances/history', { id: 'a/1' }))).toEqual(TOTALS);

  const state = async (asOf?: string) => (await post('/aggregates/account/state', { id: 'a/1', asOf })).body;
  expect([await state('2020-01-02'), await state(all[2].position), await state()]).toEqual([
    { state: { total: 1 }, revision: 0 },
    { state: { total: 3 }, revision: 1 },
    { state: null, revision: 2 },
  ]);

  const { cursor } = (await post('/projections/parking/history', { id: 'c' })).body;
  await expectProblem(post('/projections/parking/history', { id: 'c', cursor }), 409, 'parked', 'unlucky');
  const mistakes = [
    ['/events', { cursor: '2' }, 'The cursor'],
    ['/events', { limit: 10_001 }, '"limit"'],
    ['/events/stream', { stream: 'account-b', cursor: 'a2' }, 'The cursor'],
    ['/events/stream', {}, '"stream"'],
    ['/aggregates/account/state', { id: 'b', asOf: '2020-01-02T10:00' }, 'a time with its zone'],
    ['/projections/balances/history', { id: 'b', cursor }, 'The cursor'],
  ] as const;
  for (const [path, body, detail] of mistakes) await expectProblem(post(path, body), 400, 'invalid-input', detail);
  await expectProblem(post('/aggregates/acount/state', { id: 'a' }), 404, 'not-found', 'unknown aggregate "acount"');
});

test('over HTTP, data that is no JSON comes as base64', async () => {
  const server = await freshLogServer();
  const { post } = await served(ledger, { admin: true }, { log: server.url, workers: false });
  const client = EventStoreDBClient.connectionString(server.url);
  await client.appendToStream('photo-1', binaryEvent({ type: 'Taken', data: Buffer.from([255, 0]) }));
  await client.dispose();
  expect((await post('/events')).body.items).toMatchObject([{ type: 'Taken', data: { base64: '/wA=' } }]);
});

test('the CLI lists events, and shows a history and a past state', async () => {
  const cli = cliOn(CONFIG);
  await cli.load([...EVENTS, ...many(1_100, () => paid('card-z'))]);
  const lines = async (...argv: string[]) => fromLines(await cli.text([...argv, '--json']));
  const all = await lines('events');
  expect([all.length, all[1].data]).toEqual([1_106, EVENTS[1]!.data]);
  expect(await lines('events', '--after', all[1].position, '--type', 'Closed', 'Counted')).toEqual([all[3]]);
  expect(await lines('events', 'account-a/1', '--from', '1')).toEqual([all[2], all[3]]);
  expect(await cli.text(['events', 'account-b'])).toMatch(/account-b +0 +Counted +{"grains":"18446744073709551615"}/);

  expect(totalsOf(await lines('history', 'balances', 'a/1'))).toEqual(TOTALS);
  expect(await cli.text(['history', 'balances', 'a/1'])).toMatch(
    /\(created\) {"total":1.*\n.*total: 3, note: "\\u001b\[2J"\n.*Closed +\(removed\)/,
  );
  expect(await cli(['history', 'balances', 'c'])).toMatchObject({
    exitCode: 6,
    stdout: expect.stringContaining('"total":5'),
    stderr: expect.stringContaining('unlucky'),
  });

  expect(await cli.json(['state', 'account', 'a/1', '--as-of', '2020-01-02'])).toEqual({
    state: { total: 1 },
    revision: 0,
  });
  expect(await cli.text(['state', 'account', 'c'])).toMatch(/total +18/);
  const exitCodes = {
    'state account a/1': 1,
    'history balances nobody': 1,
    'events account-nobody': 1,
    'state account c --as-of yesterday': 2,
    'events account-b --type Paid': 2,
    'events --from 1': 2,
    'history balance c': 2,
  };
  for (const [line, exitCode] of Object.entries(exitCodes))
    expect(await cli(line.split(' ')), line).toMatchObject({ exitCode });
});

test('an event that its schema refuses can be read as it is stored, by the library, HTTP and the CLI', async () => {
  const cli = cliOn(CONFIG);
  const [stream, data] = ['account-a', { grains: 'many' }];
  const writer = await openApp(defineApp({}), { store: cli.store });
  await writer.import([{ stream, type: 'Counted', data }]);
  const { app, post } = await served(ledger, { admin: true }, { store: cli.store, workers: false });
  await expectProblem(post('/events/stream', { stream }), 500, 'invalid-event', 'does not fit its schema');
  expect(await collect(app.read(stream, { asStored: true }))).toMatchObject([{ data }]);
  expect((await post('/events/stream', { stream, asStored: true })).body.items).toMatchObject([{ data }]);
  expect(fromLines(await cli.text(['events', stream, '--as-stored', '--json']))).toMatchObject([{ data }]);
});
