import { defineAggregate, defineApp, defineEvents, defineProjection, versioned } from 'indextable';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { collect, latest, openApp, setUps } from '../support/apps.js';
import { expectError } from '../support/outcomes.js';
import { embedded } from '../support/stores.js';

const v1 = versioned(z.object({ name: z.string() }));
const v2 = v1.upcast(z.object({ first: z.string(), last: z.string() }), ({ name }) => {
  const [first = '', last = ''] = name.split(' ');
  return { first, last };
});
const person = z.object({ first: z.string(), last: z.string(), country: z.string() });
const v3 = v2.upcast(person, (data) => ({ ...data, country: 'GB' }));

/** The code of an earlier release, which stores its input as the event. */
const releaseWith = (Joined: typeof v1 | typeof v2) =>
  defineApp({
    aggregates: [
      defineAggregate({
        name: 'person',
        events: { Joined },
        state: z.object({}),
        on: { Joined: () => ({}) },
      }).command('Join', {
        input: z.object({ id: z.string(), data: z.any() }),
        id: ({ id }) => id,
        decide: (_, { data }) => [{ type: 'Joined', data }],
      }),
    ],
  });

const events = defineEvents({ Joined: v3 });
const aggregate = defineAggregate({
  name: 'person',
  events,
  state: person,
  on: { Joined: (_, { data }) => data },
}).command('Join', {
  input: z.object({ id: z.string(), data: person }),
  id: ({ id }) => id,
  decide: (_, { data }) => [{ type: 'Joined', data }],
});
const people = defineProjection({
  name: 'people',
  version: 1,
  events,
  category: 'person',
  row: person,
  on: { Joined: (_, { data }) => data },
  indexes: { byCountry: { key: 'country', sort: 'last', copy: 'all' } },
});
const today = defineApp({ aggregates: [aggregate], projections: [people] });

const ada = { first: 'Ada', last: 'Lovelace', country: 'GB' };
const alan = { first: 'Alan', last: 'Turing', country: 'GB' };
const grace = { first: 'Grace', last: 'Hopper', country: 'US' };

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('three versions of an event give the same tables live and rebuilt, and stay as they were stored', async () => {
    const options = await fresh();
    const app = await openApp(today, options);
    const stored = [{ name: 'Ada Lovelace' }, { first: 'Alan', last: 'Turing' }, grace];
    await (await openApp(releaseWith(v1), options)).dispatch('Join', { id: 'ada', data: stored[0] });
    await (await openApp(releaseWith(v2), options)).dispatch('Join', { id: 'alan', data: stored[1] });
    await app.dispatch('Join', { id: 'grace', data: grace });

    const live = await app.query(people).index.byCountry.list([], latest);
    expect(live.items.map(({ row }) => row)).toEqual([ada, alan, grace]);
    await app.rebuild(people);
    expect(await app.query(people).index.byCountry.list([], latest)).toEqual(live);

    expect((await app.load(aggregate, 'ada')).state).toEqual(ada);
    expect(await collect(app.read('person-alan'))).toMatchObject([{ data: alan }]);
    expect((await collect(app.export())).map(({ data }) => data)).toEqual(stored);
  });
});

test('versions travel through an export and an import', async () => {
  const old = await openApp(releaseWith(v2));
  await old.dispatch('Join', { id: 'alan', data: { first: 'Alan', last: 'Turing' } });
  const app = await openApp(today);
  await app.import(old.export());
  expect((await app.load(aggregate, 'alan')).state).toEqual(alan);
});

test('old code refuses an event of a version that it does not know', async () => {
  const store = embedded.fresh();
  await (await openApp(today, { store })).dispatch('Join', { id: 'ada', data: ada });
  const old = await openApp(releaseWith(v2), { store });
  await expectError(old.load(aggregate, 'ada'), 'invalid-event', 'has version 3, and this code knows versions up to 2');
});

test('neither a handler nor an export that changes an event can rewrite the stored one', async () => {
  const spoiler = defineProjection({
    name: 'spoiler',
    version: 1,
    events: { Joined: z.any() },
    row: z.object({}),
    on: { Joined: (_, { data }) => ((data.name = 'spoilt'), {}) },
  });
  const store = embedded.fresh();
  const app = await openApp({ ...releaseWith(v1), projections: [spoiler] }, { store });
  // Enough commits for the log to file its first events by stream.
  for (let id = 0; id < 200; id++) await app.dispatch('Join', { id: `${id}`, data: { name: 'Ada Lovelace' } });
  for await (const { data } of app.export()) Object.assign(data as object, { name: 'spoilt' });
  await app.close();

  const restarted = await openApp(today, { store });
  for (let id = 0; id < 200; id++) expect((await restarted.load(aggregate, id)).state).toEqual(ada);
});
