import { once } from 'node:events';
import { connect } from 'node:net';
import { IndexTableError } from 'indextable';
import { firstValueFrom, filter } from 'rxjs';
import { expect, test } from 'vitest';
import { collect, latest } from '../support/apps.js';
import { eventually, times } from '../support/outcomes.js';
import { around } from '../support/store-spies.js';
import { eventsOf, expectProblem, isHandler, LATEST, served } from './served.js';
import { things } from './things.js';

const watch = '/projections/things/indexes/byPostcode/watch';

test('a live query sends its page, and again when that changes', async () => {
  const { app, open } = await served(things().config);
  const response = await open('GET', `${watch}?key=A&${LATEST}`);
  expect(response.headers['content-type']).toBe('text/event-stream');
  const events = eventsOf(response);
  expect((await events.next()).value).toEqual({ event: 'message', data: { items: [], cursor: null } });
  const row = { postcode: 'A', extra: 'a\n\nevent: forged\rdata: 1' };
  await app.dispatch('Put', { id: 'a', ...row });
  expect((await events.next()).value).toEqual({ event: 'message', data: { items: [{ id: 'a', row }], cursor: null } });
});

test('a live query that cannot start gets a status, not a stream', async () => {
  const { get } = await served(things().config);
  await expectProblem(get(`${watch}?cursor=x`), 400, 'invalid-input', 'cursor');
  await expectProblem(get(`${watch}?order=up`), 400, 'invalid-input', 'order');
});

test("a browser's live query that cannot start for now gets a stream that ends, so that it comes again", async () => {
  const { open, get } = await served(things().config, {}, { workers: false });
  const [path, headers] = [`${watch}?waitFor=latest&timeout=0`, { accept: 'text/event-stream' }];
  around('get', () => Promise.reject(new IndexTableError('overloaded', 'not now')));
  const response = await open('GET', path, headers);
  expect([response.statusCode, await collect(eventsOf(response))]).toMatchObject([200, [{ event: 'problem' }]]);
  await expectProblem(get(`${watch}?order=up`, headers), 400, 'invalid-input');
});

test('a live query that fails later ends with a problem, which leaks nothing', async () => {
  const { app, open, logged } = await served(things().config);
  const events = eventsOf(await open('GET', `${watch}?${LATEST}`));
  await events.next();
  around('scan', (proceed, table) =>
    table.name.includes('byPostcode') ? Promise.reject(new Error('secret')) : proceed(),
  );
  await app.dispatch('Put', { id: 'a', postcode: 'A' });
  const rest = await collect(events);
  expect(rest).toMatchObject([{ event: 'problem', data: { status: 500, code: 'internal' } }]);
  expect(JSON.stringify(rest)).not.toContain('secret');
  expect(JSON.stringify(logged)).toContain('secret');
});

test('a reader that falls behind skips to the latest page', async () => {
  const CHANGES = 25;
  const { app, open } = await served(things().config);
  await Promise.all(times(6, (n) => app.dispatch('Put', { id: `t${n}`, postcode: 'A', extra: 'x'.repeat(700_000) })));
  const response = await open('GET', `${watch}?key=A&order=desc&${LATEST}`);
  const pages = app.query('things').index.byPostcode!.watch('A', { order: 'desc', limit: 1 });
  for (let size = 1; size <= CHANGES; size++) {
    // A second live query sees each change, so the server had the chance to queue every one.
    const seen = firstValueFrom(pages.pipe(filter(({ items }) => (items[0]?.row as { size?: number }).size === size)));
    await Promise.all([seen, app.dispatch('Put', { id: 't0', size })]);
  }
  let received = 0;
  for await (const { data } of eventsOf(response)) {
    received++;
    if (data.items[0].row.size === CHANGES) break;
  }
  response.destroy();
  expect(received).toBeLessThan(8);
});

test.skipIf(isHandler)(
  'closing ends live queries, lets a command finish, and waits for no idle connection',
  async () => {
    const { config, faults } = things();
    const { app, url, server, open, post } = await served(config);
    const live = collect(eventsOf(await open('GET', `${watch}?${LATEST}`)));
    const spare = connect(Number(new URL(url).port), '127.0.0.1');
    await once(spare, 'connect');
    let finish: (() => void) | undefined;
    faults.decide = () => new Promise((resolve) => (finish = resolve));
    const command = post('/commands/Put', { id: 'a' });
    await eventually(() => expect(finish).toBeDefined());

    const closed = server.close();
    expect(await live).toHaveLength(1);
    await once(spare, 'close');
    finish!();
    expect((await command).status).toBe(200);
    await closed;
    expect(await app.query('things').get('a', latest)).toBeDefined();
  },
);
