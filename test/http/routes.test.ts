import { describe, expect, test } from 'vitest';
import shop from '../../examples/shop/indextable.config.js';
import { collect, latest } from '../support/apps.js';
import { times } from '../support/outcomes.js';
import { stores } from '../support/stores.js';
import { ada, expectProblem, isHandler, LATEST, served } from './served.js';
import { things } from './things.js';

const byCity = '/projections/users/indexes/byCity';

describe.for(stores)('on the $name store', (store) => {
  test.skipIf(!store.available)('a command shows in every kind of lookup', async () => {
    const { get, post } = await served(shop, {}, { store: store.fresh() });
    await post('/commands/RegisterUser', { userId: 'u2', email: 'bo@example.com', name: 'Bo', city: 'London' });
    const { status, body } = await post('/commands/RegisterUser', ada);
    expect([status, body]).toEqual([200, { position: expect.any(String), stream: 'user-u1', revision: 0 }]);

    const read = async (path: string) => (await get(`${path}&waitFor=${body.position}&timeout=60000`)).body;
    const found = { id: 'u1', row: { email: ada.email, name: 'Ada', city: 'London' } };
    expect(await read('/projections/users/rows?id=u1')).toEqual(found);
    expect((await get('/projections/users/rows/u1')).body).toEqual(found);
    expect(await read('/projections/users/indexes/byEmail?key=ADA@example.com')).toEqual({
      items: [found],
      cursor: null,
    });
    expect(await read('/projections/users/indexes/byEmail/get?key=ada@example.com')).toEqual(found);
    expect(await read(`${byCity}/ids?key=London&order=desc`)).toEqual({ items: ['u2', 'u1'], cursor: null });
    expect(await read(`${byCity}/count?key=London&prefix=B`)).toEqual({ count: 1 });
    expect(await read(`${byCity}/keys?prefix=L`)).toEqual({ items: [{ key: 'London', count: 2 }], cursor: null });
    expect(await read(`${byCity}/explain?key=London`)).toMatchObject({ hops: 1, entriesRead: 2, rowsRead: 0 });

    const first = await read(`${byCity}?key=London&limit=1`);
    const second = await read(`${byCity}?key=London&limit=1&cursor=${first.cursor}`);
    expect(first.items).toEqual([{ id: 'u1', row: { city: 'London', name: 'Ada' } }]);
    expect(second).toEqual({ items: [{ id: 'u2', row: { city: 'London', name: 'Bo' } }], cursor: null });
  });
});

describe('commands', () => {
  test('take effect once under one Idempotency-Key', async () => {
    const { app, post } = await served(shop);
    const headers = { 'Idempotency-Key': 'k1', 'Correlation-Id': 'c1' };
    const replies = await Promise.all(times(5, () => post('/commands/RegisterUser', ada, headers)));
    expect(new Set(replies.map(({ status, raw }) => `${status} ${raw}`))).toEqual(new Set([`200 ${replies[0]!.raw}`]));
    expect(await collect(app.read('user-u1'))).toMatchObject([{ metadata: { $correlationId: 'c1' } }]);
    await expectProblem(post('/commands/RegisterUser', { ...ada, name: 'Eve' }, headers), 422, 'idempotency-conflict');
  });

  test('are refused with the status and code of the cause', async () => {
    const { post } = await served(shop);
    await post('/commands/RegisterUser', ada);
    await expectProblem(post('/commands/RegisterUser', ada), 422, 'rejected', 'already registered');
    await expectProblem(post('/commands/RegisterUser', { ...ada, userId: 'u2' }), 409, 'duplicate-key');
    await expectProblem(post('/commands/RegisterUser', { ...ada, city: 7 }), 400, 'invalid-input', 'city');
    await expectProblem(post('/commands/RegisterUser'), 400, 'invalid-input');
    const deleteAt = (revision: string) => post('/commands/DeleteUser', ada, { 'Expected-Revision': revision });
    const { body } = await expectProblem(deleteAt('4'), 409, 'revision-conflict');
    expect(body.details).toEqual({ stream: 'user-u1', expected: 4, actual: 0 });
    await expectProblem(deleteAt(''), 400, 'invalid-input', 'Expected-Revision');
    expect((await deleteAt('0')).status).toBe(200);
  });

  test('take UTF-8 JSON, with or without a byte order mark, and nothing else', async () => {
    const { postRaw } = await served(shop);
    const [path, json] = ['/commands/RegisterUser', JSON.stringify({ ...ada, name: 'Zoë' })];
    await expectProblem(postRaw(path, Buffer.from(json, 'latin1')), 400, 'invalid-input', 'not UTF-8');
    await expectProblem(postRaw(path, '{"a":'), 400, 'invalid-input', 'not valid JSON');
    await expectProblem(postRaw(path, '{"a":9007199254740993}'), 400, 'invalid-input', 'would be read as');
    await expectProblem(postRaw(path, '{"a":1e999}'), 400, 'invalid-input', 'Infinity');
    expect((await postRaw(path, `\uFEFF${json}`, { 'content-type': 'application/json; charset=utf-8' })).status).toBe(
      200,
    );
  });
});

describe('errors are problem+json', () => {
  test('for what does not exist, naming what does', async () => {
    const { get, post } = await served(shop);
    await expectProblem(get(`/projections/users/rows/u9?${LATEST}`), 404, 'not-found', '"u9"');
    await expectProblem(get('/projections/users/indexes/byEmail/get?key=x'), 404, 'not-found');
    await expectProblem(get('/projections/user/rows/u9'), 404, 'not-found', 'users, orders');
    await expectProblem(get('/projections/users/indexes/constructor'), 404, 'not-found', 'byEmail, byCity');
    await expectProblem(post('/commands/__proto__', {}), 404, 'not-found', 'RegisterUser');
    await expectProblem(get(`${byCity}/get`), 404, 'not-found', 'openapi.json');
    await expectProblem(get('/nothing'), 404, 'not-found', 'openapi.json');
  });

  test('for a wrong method, URL, parameter or request', async () => {
    const { get } = await served(shop);
    expect((await expectProblem(get('/commands/RegisterUser'), 405, 'invalid-input')).headers.allow).toBe('POST');
    await expectProblem(get('/projections/users/rows/%E0%A4'), 400, 'invalid-input');
    await expectProblem(get(`${byCity}?key=S%E3o+Paulo`), 400, 'invalid-input', 'UTF-8');
    await expectProblem(get(`${byCity}?keys=London`), 400, 'invalid-input', 'unknown parameter "keys"');
    await expectProblem(get(`${byCity}?limit=1&limit=2`), 400, 'invalid-input', '"limit"');
    await expectProblem(get(`${byCity}?key=a&key=b`), 400, 'invalid-input', 'parts');
    if (isHandler) return;
    await expectProblem(get('/status', { 'content-length': 'x' }), 400, 'invalid-input', 'not valid HTTP');
  });

  test('for a wait that cannot end', async () => {
    const { app, get } = await served(things().config);
    await app.query('things').get('a', latest);
    await app.pause('things');
    await app.dispatch('Put', { id: 'a', postcode: 'poison' });
    await expectProblem(get('/projections/things/rows/a?waitFor=latest&timeout=50'), 504, 'timeout');
    // Past 2^53, where a position read as a number would be rounded.
    const far = 'p9007199254740993';
    await expectProblem(get(`/projections/things/rows/a?waitFor=${far}&timeout=50`), 504, 'timeout', far);
    await app.resume('things');
    const { body } = await expectProblem(get(`/projections/things/rows/a?${LATEST}`), 503, 'halted');
    expect(body.details).toMatchObject({ projection: 'things', stream: 'thing-a' });
  });
});

describe('text in a URL', () => {
  test('takes its type from the schema, never from its looks', async () => {
    const { app, get } = await served(things().config);
    await app.dispatch('Put', {
      id: 'a',
      postcode: '01234',
      size: -1.5,
      open: true,
      at: '2024-02-29T00:00:00Z',
      mixed: 7,
    });
    await app.dispatch('Put', {
      id: 'b',
      postcode: '1234',
      size: 10,
      open: false,
      at: '2024-03-01T12:00:00Z',
      mixed: '7',
    });
    await app.dispatch('Put', { id: 'c', postcode: '', size: 9, tags: ['true'] });
    const ids = async (index: string, query: string) =>
      (await get(`/projections/things/indexes/${index}/ids?${query}&${LATEST}`)).body.items;
    expect(await ids('byPostcode', 'key=01234')).toEqual(['a']);
    expect(await ids('byPostcode', 'key=')).toEqual(['c']);
    expect(await ids('byPostcode', 'key=1234&from=9')).toEqual(['b']);
    expect(await ids('bySize', 'key=-1.50')).toEqual(['a']);
    expect(await ids('bySize', 'from=9&to=1e2')).toEqual(['c', 'b']);
    expect(await ids('byOpenAt', 'key=true&key=2024-02-29')).toEqual(['a']);
    expect(await ids('byOpenAt', 'key=false&key=2024-03-01T13:00%2B01:00')).toEqual(['b']);
    expect(await ids('byTag', 'key=TRUE')).toEqual(['c']);
    expect(await ids('byMixedNumber', 'key=7')).toEqual(['a']);
  });

  test('is refused where it could be misread', async () => {
    const { get } = await served(things().config);
    const numbers = ['', '+1', '0x10', '1,5', 'Infinity', '1e999', '9007199254740993'];
    const dates = ['2023-02-29', '2024-01-01T10:00', '1/2/2024', '1700000000', '2024-01-01T10:00:00.0001Z'];
    const cases = [
      ...numbers.map((text) => [`bySize?key=${text}`, '"size" must be a number']),
      ...dates.map((text) => [`byOpenAt?key=true&from=${text}`, '"at" must be a date']),
      ['byOpenAt?key=1', 'true or false'],
      ['byMixed?key=7', 'the type of "mixed" is unknown'],
      ['bySize?prefix=1', '"prefix" needs text'],
      ['bySize?limit=1.5', 'whole number'],
    ];
    for (const [query, detail] of cases) {
      await expectProblem(get(`/projections/things/indexes/${query}`), 400, 'invalid-input', detail);
    }
  });

  test('reaches a row with any id', async () => {
    const { app, get } = await served(things().config);
    for (const id of ['a/b?c#d', '100%', '%2F', 'é 😀+', 'x'.repeat(1_000), '..', 'a\0b', 'a;b']) {
      await app.dispatch('Put', { id });
      expect((await get(`/projections/things/rows?${new URLSearchParams({ id })}&${LATEST}`)).body.id).toBe(id);
      // A `Request` has resolved the dots of its path.
      if (isHandler && id === '..') continue;
      expect((await get(`/projections/things/rows/${encodeURIComponent(id)}`)).body.id).toBe(id);
    }
  });
});

describe('with admin', () => {
  test('a projection is paused, resumed, rebuilt, verified and measured', async () => {
    const { app, post } = await served(shop, { admin: true });
    await app.dispatch('RegisterUser', ada);
    await app.query('users').get('u1', latest);
    const control = async (verb: string, body?: object) => (await post(`/projections/users/${verb}`, body)).body;
    const { state, generation } = await control('pause');
    expect(state).toBe('paused');
    expect((await control('resume')).state).toBe('live');
    expect((await control('rebuild')).generation).toBeGreaterThan(generation);
    expect(await control('rebuild/cancel')).toEqual({ cancelled: false });
    expect(await control('verify', { repair: true })).toMatchObject({ ok: true, rows: 1, entries: 2 });
    expect(await control('advise', { field: 'name' })).toMatchObject({ rows: 1, indexes: [{ key: ['name'] }] });
    await expectProblem(post('/projections/users/verify', { repair: 'no' }), 400, 'invalid-input', '"repair"');
    await expectProblem(post('/projections/users/verify?repair=true'), 400, 'invalid-input', '"repair"');
  });

  test('parked events are listed, retried and discarded', async () => {
    const { config, faults } = things({ onError: 'park' });
    const { app, get, post } = await served(config, { admin: true });
    for (const id of ['a', 'b']) await app.dispatch('Put', { id, postcode: 'poison' });
    await expectProblem(get(`/projections/things/rows/b?${LATEST}`), 409, 'parked');
    const path = '/projections/things/parked';
    expect((await get(`${path}?limit=1`)).body).toMatchObject({ items: [{ id: 'a', type: 'Put' }], more: true });
    await expectProblem(post(`${path}/discard`), 400, 'invalid-input', '"id"');
    await expectProblem(post(`${path}/discard`, { id: 'a' }), 400, 'invalid-input', '"position"');
    expect((await post(`${path}/discard`, { id: 'a', position: 'a1' })).body).toEqual({ parked: 1, discarded: true });
    faults.poison = 'mended';
    expect((await post(`${path}/retry`)).body).toEqual({ parked: 0 });
    expect((await get('/projections/things/rows/b')).body.row).toEqual({ postcode: 'poison' });
  });
});
