import { once } from 'node:events';
import { request } from 'node:http';
import Fastify from 'fastify';
import { defineApp } from 'indextable';
import { routes } from 'indextable/http';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { aggregates, customers, orders } from '../erasure/people.js';
import { collect, latest, openApp } from '../support/apps.js';
import { eventually, times } from '../support/outcomes.js';
import { around, holdCommits, touches } from '../support/store-spies.js';
import { clientOf, expectProblem, isHandler, served } from './served.js';

const [ADA, BO] = ['customer-ada', 'customer-bo'];
const config = defineApp({ aggregates, projections: [customers, orders] });
const redaction = { stream: ADA, changes: { Registered: { email: 'redacted@example.com' } } };

async function withPeople() {
  const all = await served(config, { admin: true });
  for (const id of ['ada', 'bo']) await all.app.dispatch('SetEmail', { id, email: `${id}@example.com` });
  await all.app.dispatch('Note', { id: 'ada', text: 'hello' });
  const emails = async () => (await collect(all.app.query(customers).scan(latest))).map(({ row }) => row.email);
  await emails();
  return { ...all, emails };
}

const answerOf = (events: number, wasErased = false) => ({
  streams: [{ stream: ADA, events, wasErased }],
  projections: wasErased ? [] : ['customers', 'orders'],
  dropped: [],
});

test('erase says what would go, erases, and can be repeated', async () => {
  const { post, emails } = await withPeople();
  expect((await post('/erase', { streams: [ADA], dryRun: true })).body).toEqual(answerOf(2));
  expect(await emails()).toEqual(['ada@example.com', 'bo@example.com']);
  expect((await post('/erase', { streams: [ADA] })).body).toEqual(answerOf(2));
  expect(await emails()).toEqual(['bo@example.com']);
  expect((await post('/events/stream', { stream: ADA })).body.items).toEqual([]);
  expect((await post('/erase', { streams: [ADA] })).body).toEqual(answerOf(0, true));
  await expectProblem(post('/redact', redaction), 410, 'stream-deleted', ADA);
});

test('so does redact', async () => {
  const { post, emails } = await withPeople();
  expect((await post('/redact', { ...redaction, dryRun: true })).body).toEqual(answerOf(1));
  expect(await emails()).toEqual(['ada@example.com', 'bo@example.com']);
  expect((await post('/redact', redaction)).body).toEqual(answerOf(1));
  expect(await emails()).toEqual(['redacted@example.com', 'bo@example.com']);
  expect((await post('/redact', redaction)).body.streams).toEqual(answerOf(0).streams);
});

test('a stream that does not exist and a bad body are refused, and nothing changes', async () => {
  const { app, post, emails } = await withPeople();
  for (const dryRun of [true, false]) {
    await expectProblem(post('/erase', { streams: [ADA, 'customer-cy'], dryRun }), 404, 'not-found', '"customer-cy"');
    await expectProblem(
      post('/redact', { ...redaction, stream: 'customer-cy', dryRun }),
      404,
      'not-found',
      '"customer-cy"',
    );
  }
  const strangers = times(12, (n) => `customer-${n}`);
  const { body } = await expectProblem(
    post('/erase', { streams: strangers }),
    404,
    'not-found',
    '"customer-9" and 2 more',
  );
  expect(body.details).toEqual({ stream: 'customer-0' });

  const refused: [string, object | undefined, string][] = [
    ['/erase', undefined, '"streams" must be a list'],
    ['/erase', { streams: [] }, '"streams" must be a list'],
    ['/erase', { streams: [ADA, '$all'] }, 'may not start with $'],
    ['/erase', { streams: [ADA], dryrun: true }, 'unknown option "dryrun"'],
    ['/erase', { streams: [ADA], dryRun: 'true' }, '"dryRun" must be true or false'],
    ['/erase?dryRun=true', { streams: [ADA] }, 'unknown parameter "dryRun"'],
    ['/redact', { stream: ADA, changes: { email: '' } }, '"changes" must be an object'],
    ['/redact', { stream: ADA, changes: { Registered: { mail: '' } } }, 'the path "mail"'],
    ['/redact', { stream: ADA, changes: { Registered: { email: 7 } } }, 'email'],
  ];
  for (const [path, sent, detail] of refused) await expectProblem(post(path, sent), 400, 'invalid-input', detail);
  expect(await emails()).toEqual(['ada@example.com', 'bo@example.com']);
  expect(await app.dispatch('SetEmail', { id: 'cy', email: 'cy@example.com' })).toMatchObject({ revision: 0 });
});

test('both need admin, and only then are they in the OpenAPI document', async () => {
  const { get, post } = await served(config);
  await expectProblem(post('/erase', { streams: [ADA] }), 403, 'forbidden');
  await expectProblem(post('/redact', redaction), 403, 'forbidden');
  expect((await get('/openapi.json')).body.paths).not.toHaveProperty('/erase');

  const { paths, components } = (await (await served(config, { admin: true })).get('/openapi.json')).body;
  const bodyOf = (path: string) => paths[path].post.requestBody.content['application/json'].schema;
  expect(bodyOf('/erase')).toMatchObject({ required: ['streams'], properties: { dryRun: { type: 'boolean' } } });
  expect(bodyOf('/redact')).toMatchObject({
    required: ['stream', 'changes'],
    properties: { changes: { type: 'object' } },
  });
  expect(components.schemas.Amended.required).toEqual(['streams', 'projections', 'dropped']);
});

test("a request log has neither a redaction's values nor those that it replaces, also when it fails", async () => {
  const app = await openApp(config);
  await app.dispatch('SetEmail', { id: 'ada', email: 'ada@example.com' });
  await app.query(customers).get('ada', latest);
  let logged = '';
  const fastify = Fastify({ loggerInstance: pino({ level: 'trace' }, { write: (line) => void (logged += line) }) });
  onTestFinished(() => fastify.close());
  await fastify.register(routes, { app, admin: true });
  const { post, postRaw } = clientOf(await fastify.listen({ host: '127.0.0.1', port: 0 }));

  await expectProblem(postRaw('/redact', '{"email": redacted@example.com}'), 400, 'invalid-input');
  await expectProblem(
    post('/redact', { stream: ADA, changes: { Registered: { email: ['redacted@example.com'] } } }),
    400,
    'invalid-input',
  );
  let isBroken = true;
  around('commit', (proceed, batch) =>
    isBroken && touches(batch, 'customers') ? Promise.reject(new Error('Broken')) : proceed(),
  );
  await expectProblem(post('/redact', redaction), 500, 'internal');
  isBroken = false;
  expect((await post('/redact', redaction)).status).toBe(200);
  expect(logged).toMatch(/"url":"\/redact".*A request failed/s);
  expect(logged).not.toMatch(/redacted@|ada@/);
});

test('an erasure shows in the status and the metrics, and ends though its client has hung up', async () => {
  const { app, url, get, emails } = await withPeople();
  const gauges = async () => (await get('/metrics')).raw.match(/(?<=^indextable_unfinished_erasures).*/gm);
  const gate = holdCommits('customers');
  const sent = request(`${url}/erase`, { method: 'POST', headers: { 'content-type': 'application/json' } });
  sent.end(JSON.stringify({ streams: [ADA, BO] }));
  await eventually(() => expect(gate.held).toBeGreaterThan(0));
  await once(sent.destroy(), 'error');
  expect((await get('/status')).body.erasures).toMatchObject([{ kind: 'erase', streams: 2 }]);
  expect(await gauges()).toEqual(['{kind="erase"} 1', '{kind="redact"} 0']);

  gate.release();
  await eventually(async () => expect(await app.status()).toMatchObject({ erasures: [], problems: [] }));
  expect(await gauges()).toEqual(['{kind="erase"} 0', '{kind="redact"} 0']);
  expect(await emails()).toEqual([]);
});

test.skipIf(isHandler)('the app finishes an erasure that the closing of its server has cut short', async () => {
  const { app, server, post, emails } = await withPeople();
  const gate = holdCommits('customers');
  const reply = post('/erase', { streams: [ADA] });
  await eventually(() => expect(gate.held).toBeGreaterThan(0));
  const closed = server.close();
  await eventually(() => expect(post('/erase', {})).rejects.toThrow());
  gate.release();
  await expectProblem(reply, 409, 'aborted');
  await closed;
  await eventually(async () => expect(await app.status()).toMatchObject({ erasures: [], problems: [] }));
  expect(await emails()).toEqual(['bo@example.com']);
});
