import { once } from 'node:events';
import express from 'express';
import Fastify from 'fastify';
import fc from 'fast-check';
import { routes, serve } from 'indextable/http';
import { describe, expect, onTestFinished, test } from 'vitest';
import shop from '../../examples/shop/indextable.config.js';
import { collect, latest, openApp } from '../support/apps.js';
import { freshLogServer } from '../support/logs.js';
import { expectError, times } from '../support/outcomes.js';
import { mongodb, stores } from '../support/stores.js';
import { ada, clientOf, expectProblem, isHandler, LATEST, served } from './served.js';
import { SECRET_URL, things } from './things.js';
import { seed } from '../support/seed.js';

describe.skipIf(isHandler)('listening', () => {
  test('is on loopback, and elsewhere only with a token', async () => {
    const { app, url } = await served(shop);
    expect(new URL(url).hostname).toBe('127.0.0.1');
    for (const host of ['0.0.0.0', '::', '0', '127.0.0.1.invalid']) {
      await expectError(serve(app, { host, port: 0 }), 'invalid-setup', 'needs a token');
    }
    await expectError(serve(app, { host: '', port: 0 }), 'invalid-setup', '"host"');
    await expectError(serve(app, { token: '', port: 0 }), 'invalid-setup', '"token"');
    await expectError(serve(app, { port: Number(new URL(url).port) }), 'invalid-setup', 'another program uses');
  });

  test("with a token, only health and the console's files answer without it", async () => {
    const { get, send } = await served(shop, { token: 's3cret', admin: true });
    const { paths } = (await get('/openapi.json', { authorization: 'bearer s3cret', host: 'shop.example' })).body;
    const open: string[] = [];
    for (const [path, methods] of Object.entries<object>({ ...paths, '/openapi.json': { get: {} } })) {
      const { status } = await send(Object.keys(methods)[0]!, path.replace('{id}', 'u1'));
      if (status !== 401) open.push(path);
    }
    expect(open).toEqual(['/health/live', '/health/ready']);
    for (const authorization of ['Bearer s3cre', 'Bearer s3cret2', 'Bearer ', 's3cret', 'Basic s3cret']) {
      const { headers } = await expectProblem(get('/status', { authorization }), 401, 'unauthorized');
      expect(headers['www-authenticate']).toBe('Bearer');
    }
    for (const path of ['/projections/x', '/health/live/../../status', '/%73tatus', '/status?/health/live']) {
      await expectProblem(get(path), 401, 'unauthorized');
    }
  });
});

describe.skipIf(isHandler)("another site's page", () => {
  test('is refused by Host, Origin and Sec-Fetch-Site', async () => {
    const { app, url, get, post } = await served(shop);
    const foreign = [
      { host: 'site.example' },
      { host: 'localhost.site.example:80' },
      { host: 'site.example', origin: 'http://site.example', 'sec-fetch-site': 'same-origin' },
      { origin: 'http://site.example' },
      { origin: 'http://127.0.0.1:1' },
      { origin: 'null' },
      { 'sec-fetch-site': 'cross-site' },
      { 'sec-fetch-site': 'same-site' },
    ];
    for (const headers of foreign) {
      await expectProblem(post('/commands/RegisterUser', ada, headers), 403, 'forbidden');
      await expectProblem(get('/status', headers), 403, 'forbidden');
    }
    expect(await collect(app.read('user-u1'))).toEqual([]);
    expect((await get('/health/live', { host: 'pod.example' })).status).toBe(200);
    for (const headers of [{ origin: url }, { host: 'LOCALHOST:8080' }, { host: '[::1]:8080' }]) {
      expect((await get('/status', headers)).status).toBe(200);
    }
  });
});

test('admin routes need admin, and are not in the OpenAPI document without it', async () => {
  const { get, post } = await served(shop);
  const verbs = ['rebuild', 'rebuild/cancel', 'verify', 'advise', 'pause', 'resume', 'parked/retry', 'parked/discard'];
  const { paths } = (await get('/openapi.json')).body;
  for (const path of verbs.map((verb) => `/projections/users/${verb}`)) {
    await expectProblem(post(path), 403, 'forbidden', '--admin');
    expect(paths[path]).toBeUndefined();
  }
});

describe('secrets', () => {
  test("the log's password shows nowhere, also once that is out of reach", async () => {
    const log = await freshLogServer();
    const { get, post, logged } = await served(shop, {}, { log: log.url.replace('://', '://admin:hunter2@') });
    await get(`/projections/users/rows/u1?${LATEST}`);
    log.faults.inject('read', 'unavailable', Infinity);
    const replies = await Promise.all([
      get('/status'),
      expectProblem(post('/commands/DeleteUser', ada), 503, 'unavailable'),
    ]);
    log.faults.clear();
    expect(replies[0].body.log).toContain(new URL(log.url).host);
    expect(JSON.stringify([replies, logged])).not.toContain('hunter2');
  });

  test('what a command throws goes to the log, without passwords, and not to the caller', async () => {
    const { config, faults } = things();
    const { post, logged } = await served(config);
    faults.decide = () => Promise.reject(new Error(`cannot reach ${SECRET_URL}`));
    const { raw } = await expectProblem(post('/commands/Put', { id: 'a' }), 500, 'handler-failed', 'log');
    expect(raw).not.toMatch(/cannot reach|hunter2|\.ts/);
    const failures = logged.filter(({ msg }) => msg === 'A request failed');
    expect(failures).toMatchObject([{ route: '/commands/Put', stack: expect.stringContaining('***@db.example') }]);
    expect(JSON.stringify(logged)).not.toContain('hunter2');
  });

  test.for(['halt', 'park'] as const)('no password shows when a projection has to %s', async (onError) => {
    const { app, get, logged } = await served(things({ onError }).config);
    await app.dispatch('Put', { id: 'a', postcode: 'poison' });
    let seen = '';
    for (const path of [`/projections/things/rows/a?${LATEST}`, '/status', '/projections/things/parked', '/metrics']) {
      seen += (await get(path)).raw;
    }
    expect(seen).toContain('***@db.example');
    expect(seen + JSON.stringify(logged)).not.toContain('hunter2');
  });
});

test.skipIf(!mongodb.available)('a parameter never becomes a MongoDB operator', async () => {
  const { app, get, post } = await served(shop, {}, { store: mongodb.fresh() });
  await app.dispatch('RegisterUser', ada);
  const byEmail = `/projections/users/indexes/byEmail?${LATEST}`;
  await expectProblem(get(`${byEmail}&key[$ne]=x`), 400, 'invalid-input');
  for (const text of ['{"$ne":null}', '$gt', '/.*/', '.*'].map(encodeURIComponent)) {
    expect((await get(`${byEmail}&key=${text}`)).body.items).toEqual([]);
    expect((await get(`${byEmail}&prefix=${text}`)).body.items).toEqual([]);
    await expectProblem(get(`/projections/users/rows/${text}`), 404, 'not-found');
  }
  await expectProblem(post('/commands/DeleteUser', { userId: { $ne: null } }), 400, 'invalid-input');
});

describe.for(stores)('on the $name store', (store) => {
  const filled = async () => {
    const server = await served(things().config, { admin: true }, { store: store.fresh() });
    const put = (n: number) => ({
      id: `t${n}`,
      postcode: 'ABC'[n % 3],
      size: n,
      open: true,
      at: new Date(n),
      tags: ['x'],
    });
    await Promise.all(times(30, (n) => server.app.dispatch('Put', put(n))));
    await server.app.query('things').get('t0', latest);
    return server;
  };

  test.skipIf(!store.available)('a forged cursor never reaches outside its query', async () => {
    const { get } = await filled();
    const path = '/projections/things/indexes/byPostcode';
    const pages = await Promise.all(times(29, (n) => get(`${path}?limit=${n + 1}`)));
    const keys = pages.map(({ body }) => Buffer.from(body.cursor, 'base64url').toString());
    const forged = fc.tuple(fc.constantFrom(...keys), fc.nat(30), fc.string({ unit: 'binary', maxLength: 2 }));
    const outcomes = new Set<unknown>();
    const property = fc.asyncProperty(forged, fc.constantFrom('asc', 'desc'), async ([key, kept, tail], order) => {
      const cursor = Buffer.from(key.slice(0, kept) + tail).toString('base64url');
      const { status, body } = await get(`${path}?key=B&from=7&to=22&order=${order}&cursor=${cursor}`);
      outcomes.add(status);
      for (const { row } of body.items ?? []) expect(row.postcode === 'B' && row.size >= 7 && row.size < 22).toBe(true);
    });
    await fc.assert(property, { seed, numRuns: 300 });
    expect(outcomes).toEqual(new Set([200, 400]));
  });

  test.skipIf(!store.available)('no mix of cursors, positions, parameters and bodies gives a 500', async () => {
    const { get, postRaw, logged } = await filled();
    const awkward = [
      '',
      'B',
      '7',
      '-0',
      '1e308',
      'true',
      '1970-01-01',
      '+275760-09-13',
      '-000001-01-01',
      '\0',
      '\u{10FFFF}',
      '__proto__',
      'é'.repeat(900),
    ];
    const anyText = fc.oneof({ weight: 3, arbitrary: fc.constantFrom(...awkward) }, fc.string({ unit: 'binary' }));
    const bytes = fc.uint8Array({ maxLength: 12 }).map((each) => Buffer.from(each));
    const often = (...usual: string[]) => fc.oneof({ weight: 4, arbitrary: fc.constantFrom(...usual) }, anyText);
    const values = {
      ...{ key: anyText, from: anyText, to: anyText, prefix: anyText },
      order: often('asc', 'desc'),
      limit: often('1', '0', '10000', '10001', '9'.repeat(400)),
      cursor: fc
        .tuple(often("'B ", '#p5', '!true '), bytes)
        .map(([start, rest]) => Buffer.concat([Buffer.from(start), rest]).toString('base64url')),
      waitFor: often('latest', 'a0', 'a1', 'a01', 'a1a1', 't99999999999999999999', 'u1'),
    };
    const parameter = fc.oneof(
      ...Object.entries(values).map(([name, value]) => value.map((text) => `${name}=${encodeURIComponent(text)}`)),
      fc.stringMatching(/^[a-z_%=[\]$0-9]{0,12}$/),
    );
    const lookup = fc
      .tuple(
        fc.constantFrom('byPostcode', 'bySize', 'byOpenAt', 'byTag', 'byMixedNumber'),
        fc.constantFrom('', '/ids', '/count', '/keys', '/explain', '/get'),
        fc.array(parameter, { maxLength: 3 }),
      )
      .map(
        ([index, verb, query]) =>
          () =>
            get(`/projections/things/indexes/${index}${verb}?timeout=20&${query.join('&')}`),
      );
    const row = anyText.map((id) => () => get(`/projections/things/rows/${encodeURIComponent(id)}`));
    const field = fc.oneof(anyText, fc.jsonValue({ maxDepth: 2 }));
    const body = fc.oneof(
      fc.json(),
      fc
        .record({ id: field, extra: field, field, index: field }, { requiredKeys: [] })
        .map((each) => JSON.stringify(each)),
    );
    const posted = fc
      .tuple(
        fc.constantFrom(
          '/commands/Put',
          '/commands/Put',
          '/projections/things/advise',
          '/projections/things/parked/discard',
        ),
        body,
      )
      .map(
        ([path, text]) =>
          () =>
            postRaw(path, text),
      );

    const statuses = new Set<unknown>();
    const property = fc.asyncProperty(fc.oneof({ weight: 6, arbitrary: lookup }, row, posted), async (send) => {
      const { status, headers, raw } = await send();
      statuses.add(status);
      expect([200, 400, 404, 413, 504], `${raw} ${JSON.stringify(logged.at(-1))}`).toContain(status);
      expect(headers['content-type']).toMatch(status === 200 ? 'application/json' : 'application/problem+json');
    });
    await fc.assert(property, { seed, numRuns: Number(process.env.RUNS ?? 1_000) });
    expect([...statuses]).toEqual(expect.arrayContaining([200, 400, 404, 504]));
  });
});

describe("in a user's own server", () => {
  const mounted = async (fastify = Fastify()) => {
    const app = await openApp(shop);
    onTestFinished(() => fastify.close());
    fastify.post('/own', (request) => request.body);
    await fastify.register(async (scope) => {
      scope.addHook('onRequest', async ({ headers, routeOptions }) => {
        if (routeOptions.config.operation?.startsWith('dispatch.') && headers.role !== 'writer') {
          throw Object.assign(new Error('Only writers may'), { statusCode: 403 });
        }
      });
      await scope.register(routes, { app, admin: true, prefix: '/shop' });
    });
    return clientOf(await fastify.listen({ host: '127.0.0.1', port: 0 }));
  };

  test('its hooks guard the routes, and its own routes are left alone', async () => {
    const { get, post, postRaw } = await mounted();
    await expectProblem(post('/shop/commands/RegisterUser', ada), 403, 'forbidden', 'Only writers may');
    const userId = 'u'.repeat(500);
    await post('/shop/commands/RegisterUser', { ...ada, userId }, { role: 'writer' });
    expect((await get(`/shop/projections/users/rows/${userId}?${LATEST}`)).body.id).toBe(userId);
    await expectProblem(get('/shop/projections/nobody'), 404, 'not-found', 'users, orders');
    expect((await get('/shop')).headers.location).toBe('./shop/');
    expect((await postRaw('/own', 'plain', { 'content-type': 'text/plain' })).body).toBe('plain');
    expect((await get('/elsewhere')).body).toMatchObject({ statusCode: 404 });
  });

  test('a post that a page could send without asking is refused', async () => {
    const { post, postRaw } = await mounted();
    const origin = 'http://site.example';
    await expectProblem(post('/shop/projections/users/pause', undefined, { origin }), 415, 'invalid-input');
    for (const type of ['text/plain', 'text/plain; application/json', 'application/x-www-form-urlencoded', '']) {
      for (const body of ['{}', '']) {
        await expectProblem(
          postRaw('/shop/projections/users/pause', body, { origin, 'content-type': type }),
          415,
          'invalid-input',
        );
      }
    }
  });

  test.for([
    ['express.json()', express.json()],
    ['express.raw()', express.raw({ type: '*/*' })],
  ] as const)('a post works behind %s, which has read its body', async ([, parser]) => {
    const fastify = Fastify();
    await fastify.register(routes, { app: await openApp(shop), admin: true });
    await fastify.ready();
    const server = express()
      .use(parser)
      .use((request, response) => fastify.routing(request, response))
      .listen(0, '127.0.0.1');
    onTestFinished(() => (server.close(), fastify.close()));
    await once(server, 'listening');
    const { post, postRaw } = clientOf(`http://127.0.0.1:${server.address().port}`);
    const spaced = JSON.stringify({ ...ada, name: 'Zoë' }, null, 2);
    expect((await postRaw('/commands/RegisterUser', spaced)).body).toMatchObject({ stream: 'user-u1' });
    await expectProblem(post('/commands/RegisterUser', {}), 400, 'invalid-input', 'userId');
    for (const reply of [post('/projections/users/pause'), postRaw('/projections/users/resume', '')]) {
      expect((await reply).status).toBe(200);
    }
  });

  test('an object from its query parser is refused', async () => {
    const querystringParser = () => ({ key: { $ne: null } });
    const { get } = await mounted(Fastify({ routerOptions: { querystringParser } }));
    await expectProblem(get('/shop/projections/users/indexes/byEmail?key[$ne]'), 400, 'invalid-input', 'must be text');
  });
});
