import { randomBytes } from 'node:crypto';
import { defineApp } from 'indextable';
import { expect, test } from 'vitest';
import config, { films } from '../../examples/films/indextable.config.js';
import { latest, openApp } from '../support/apps.js';
import { counter, user, users } from '../support/domain.js';
import { freshStore, requestsOf } from './proxied.js';

const ACTORS = Array.from({ length: 40 }, (_, at) => `Actor ${at}`);

test('a lookup of one key with a copy is one request for its own range, in either order', async () => {
  const place = freshStore();
  const route = await place.route();
  const app = await openApp(config, { store: route.store, workers: false });
  const filmAt = (at: number) => ({ title: `Film #${at}`, year: 2000, cast: [ACTORS[at % 40], 'Zoë'], genres: [] });
  await app.import(
    Array.from({ length: 120 }, (_, at) => ({ stream: `film-${at}`, type: 'FilmAdded', data: filmAt(at) })),
  );
  await app.rebuild(films);
  await app.close();

  const { byActor } = (await openApp(config, { store: route.store, workers: false })).query(films).index;
  const titles = Array.from({ length: 120 }, (_, at) => filmAt(at).title).sort();
  for (const order of ['asc', 'desc'] as const) {
    const requests = await requestsOf(route, async () => {
      const { items } = await byActor.list('Zoë', { order });
      expect(items.map(({ row }) => row.title)).toEqual((order === 'asc' ? titles : titles.toReversed()).slice(0, 100));
    });
    // The catalog is read again at most once a second.
    expect(requests.filter(({ table }) => !table.includes('Control'))).toMatchObject([
      {
        table: expect.stringContaining('FilmsG1IndexByActor'),
        filter: expect.stringMatching(/^PartitionKey eq '\d\d' and RowKey g[et] '.*' and RowKey lt '.*'$/),
      },
    ]);
  }

  expect(await place.entities()).toContainEqual(
    expect.objectContaining({
      rowKey: `item:'Zo|ë |'Film!_"~7 |'7 |`,
      Key: "'Zoë 'Film!_#7 '7 ",
      Value: '{"id":"7","key":"Zoë","row":{"title":"Film #7","year":2000}}',
    }),
  );
});

test('an erasure leaves nothing in any entity: no mirror, plan or piece', async () => {
  const place = freshStore();
  const app = await openApp(defineApp({ aggregates: [user, counter], projections: [users] }), { store: place.direct });
  await app.dispatch('Register', { id: 'u1', email: 'marker@example.com' });
  await app.dispatch('Register', { id: 'u2', email: 'other@example.com' });
  const notes = [1, 2].map(() => `marker ${randomBytes(500_000).toString('base64')}`);
  await app.dispatch('Note', { id: 'c1', notes });
  await app.query(users).get('u1', latest);
  const kindsOf = async () => new Set((await place.entities()).map(({ rowKey }) => rowKey.split(':')[0]));
  const marked = async () =>
    (await place.texts()).filter((text) => text.includes('marker')).map((text) => text.slice(0, 200));
  expect(await kindsOf()).toContain('piece');
  expect((await marked()).length).toBeGreaterThan(4);

  await app.erase(['user-u1', 'counter-c1']);
  expect(await marked()).toEqual([]);
  expect(await app.query(users).index.byEmail.get('other@example.com')).toMatchObject({ id: 'u2' });
});
