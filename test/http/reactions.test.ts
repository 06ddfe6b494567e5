import { spawnSync } from 'node:child_process';
import { defineApp, defineProjection, type AppOptions } from 'indextable';
import type { ServeOptions } from 'indextable/http';
import openapiTS, { astToString } from 'openapi-typescript';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { events, recorder, shopWith, statusOf, untilStatus, withoutReactions } from '../reactions/shop.js';
import { latest, openApp } from '../support/apps.js';
import { eventually } from '../support/outcomes.js';
import { embedded } from '../support/stores.js';
import { installed } from './installed.js';
import { expectProblem, served } from './served.js';
import { SECRET_URL } from './things.js';

const promtool = installed('PROMTOOL', 'promtool');
const HOUR = 3_600_000;

const orders = defineProjection({
  ...{ name: 'orders', version: 1, events, category: 'order', row: z.object({ note: z.string() }) },
  on: { Placed: (_, { data }) => data },
});

/** The handler fails for the note in `faults`, and sets a timer for the note "remind". */
async function mailing(options: ServeOptions = { admin: true }, attempts = 1, appOptions: AppOptions = {}) {
  const [faults, mailed] = [{ note: 'poison' }, [] as string[]];
  const config = shopWith(
    {
      Placed: async ({ streamId: id, data: { note } }, { schedule }) => {
        if (note === faults.note) throw new Error(`cannot reach ${SECRET_URL}`);
        if (note === 'remind') await schedule('Note', { id }, { at: new Date(Date.now() + HOUR) });
        mailed.push(id);
      },
    },
    { attempts },
  );
  return { faults, mailed, ...(await served(defineApp({ ...config, projections: [orders] }), options, appOptions)) };
}

test('a reaction is paused and resumed', async () => {
  const { app, post, mailed } = await mailing();
  expect((await post('/reactions/mailer/pause')).body).toMatchObject({ name: 'mailer', state: 'paused' });
  await app.dispatch('Place', { id: 'a' });
  await app.query(orders).get('a', latest);
  expect(mailed).toEqual([]);
  expect((await post('/reactions/mailer/resume')).body.state).toMatch(/catching-up|live/);
  await eventually(() => expect(mailed).toEqual(['a']));
});

test('its parked events are listed, discarded and retried, and logged without passwords', async () => {
  const { app, get, post, faults, mailed, logged } = await mailing();
  for (const id of ['a', 'b', 'c']) await app.dispatch('Place', { id, note: 'poison' });
  await untilStatus(app, { parked: 3 });
  const { body, raw } = await get('/reactions/mailer/parked?limit=1');
  expect(body).toMatchObject({ items: [{ id: 'order-a', type: 'Placed' }], more: true });
  expect(logged[0]).toMatchObject({ level: 50, reaction: 'mailer', message: body.items[0].error });
  expect(raw).toMatch(/postgres:\/\/\*\*\*@/);

  const [{ id, position }] = body.items;
  await expectProblem(post('/reactions/mailer/parked/discard', { id }), 400, 'invalid-input', 'position');
  await expectProblem(post('/reactions/mailer/parked/discard', { id: 'order-b', position }), 404, 'not-found');
  expect((await post('/reactions/mailer/parked/discard', { id, position })).body).toEqual({
    parked: 2,
    discarded: true,
  });
  faults.note = 'mended';
  expect((await post('/reactions/mailer/parked/retry', { id: 'order-b' })).body).toEqual({ parked: 1 });
  await eventually(() => expect(mailed).toEqual(['b']));
  expect((await post('/reactions/mailer/parked/retry')).body).toEqual({ parked: 0 });
  await eventually(() => expect(mailed).toEqual(['b', 'c']));
});

const CONTROLS = ['pause', 'resume', 'timers', 'parked/retry', 'parked/discard'];

test('all but the list need admin', async () => {
  const { get, post } = await mailing({});
  for (const verb of CONTROLS) await expectProblem(post(`/reactions/mailer/${verb}`), 403, 'forbidden');
  await expectProblem(post('/drop', { reaction: 'mailer' }), 403, 'forbidden');
  expect((await get('/reactions/mailer/parked')).body).toEqual({ items: [], more: false, cursor: null });
  const paths = Object.keys((await get('/openapi.json')).body.paths);
  expect(paths.filter((path) => path.startsWith('/reactions'))).toEqual(['/reactions/mailer/parked']);
});

test("a projection's routes do not take a reaction, nor the reverse", async () => {
  const { get, post } = await mailing();
  const wrong = {
    '/projections/mailer': /unknown projection.*orders/,
    '/reactions/orders': /unknown reaction.*mailer/,
  };
  for (const [path, detail] of Object.entries(wrong)) {
    for (const verb of CONTROLS) await expectProblem(post(`${path}/${verb}`), 404, 'not-found', detail);
    await expectProblem(get(`${path}/parked`), 404, 'not-found', detail);
  }
  await expectProblem(post('/reactions/mailer/rebuild'), 404, 'not-found', 'openapi.json');
  await expectProblem(get('/reactions/mailer/pause'), 405, 'invalid-input', 'POST');
});

test('the definitions and the OpenAPI document have the reactions', async () => {
  const { get } = await mailing();
  expect((await get('/definitions')).body.reactions).toEqual([
    {
      ...{ name: 'mailer', categories: ['order'], types: ['Placed'], commands: ['Place', 'Pay', 'Note'] },
      ...{ start: 'end', concurrency: 64, timeout: 30_000, attempts: 1 },
    },
  ]);
  const client = astToString(await openapiTS((await get('/openapi.json')).body));
  expect(client).toMatch(/"mailer\.pause": \{[^]*?\["ReactionStatus"\]/);
});

describe('drop', () => {
  /** A store that has known the projection, and the reaction with two types. */
  const usedStore = async () => {
    const store = embedded.fresh();
    const app = await openApp(defineApp({ ...shopWith(recorder('Paid', 'Placed').on), projections: [orders] }), {
      store,
    });
    await app.query(orders).get('a', latest);
    await app.close();
    return store;
  };

  test('takes what the config no longer has, but only as what it is', async () => {
    const { app, post } = await served(withoutReactions, { admin: true }, { store: await usedStore() });
    await expectProblem(post('/drop', { projection: 'mailer' }), 404, 'not-found', 'unknown projection');
    await expectProblem(post('/drop', { reaction: 'orders' }), 404, 'not-found', 'known: mailer');
    for (const body of [{}, { projection: 'orders', reaction: 'mailer' }]) {
      await expectProblem(post('/drop', body), 400, 'invalid-input', 'either');
    }
    expect((await post('/drop', { reaction: 'mailer' })).body).toEqual({ generations: [], types: ['Paid', 'Placed'] });
    expect((await post('/drop', { projection: 'orders' })).body).toEqual({ generations: [1] });
    expect((await app.status()).unusedReactions).toEqual([]);
  });

  test('gives up a type that a reaction no longer handles', async () => {
    const { post } = await mailing({ admin: true }, 1, { store: await usedStore() });
    await expectProblem(post('/drop', { projection: 'mailer' }), 404, 'not-found', 'unknown projection');
    expect((await post('/drop', { reaction: 'mailer' })).body.types).toEqual(['Paid']);
    await expectProblem(post('/drop', { reaction: 'mailer' }), 400, 'invalid-input', 'in use');
  });

  test('tells a projection from the unused reaction whose name it has', async () => {
    const config = defineApp({ projections: [{ ...orders, name: 'mailer' }] });
    const { post } = await served(config, { admin: true }, { store: await usedStore() });
    await expectProblem(post('/drop', { projection: 'mailer' }), 400, 'invalid-input', 'in use');
    expect((await post('/drop', { reaction: 'mailer' })).body.types).toEqual(['Paid', 'Placed']);
  });
});

describe('metrics', () => {
  test("count tries, give the status, and keep reactions out of the projections' series", async () => {
    const { app, get } = await mailing({}, 2);
    expect((await get('/metrics')).raw).toContain('reaction_tries_total{reaction="mailer",outcome="parked"} 0');
    for (const note of ['', 'remind', 'poison']) await app.dispatch('Place', { id: `o${note}`, note });
    await untilStatus(app, { state: 'live', parked: 1 });
    await app.pause('mailer');
    await app.dispatch('Place', { id: 'late' });
    const { raw } = await get('/metrics');
    expect(raw.split('\n')).toEqual(
      expect.arrayContaining([
        'indextable_reaction_tries_total{reaction="mailer",outcome="ok"} 2',
        'indextable_reaction_tries_total{reaction="mailer",outcome="failed"} 1',
        'indextable_reaction_tries_total{reaction="mailer",outcome="parked"} 1',
        'indextable_reaction_duration_seconds_count{reaction="mailer"} 4',
        'indextable_reaction_state{reaction="mailer",state="paused"} 1',
        'indextable_reaction_state{reaction="mailer",state="live"} 0',
        'indextable_reaction_queued_events{reaction="mailer"} 0',
        'indextable_reaction_parked_events{reaction="mailer"} 1',
        'indextable_reaction_timer_overdue_seconds{reaction="mailer"} 0',
        `indextable_reaction_lag_events{reaction="mailer"} ${(await statusOf(app)).lag.events}`,
      ]),
    );
    expect(Number(/lag_seconds\{reaction="mailer"\} (.*)/.exec(raw)![1])).toBeGreaterThan(0);
    expect(raw).not.toMatch(/projection="[^"]*mailer/);
    expect(Object.keys((await get('/throughput')).body)).toEqual(['orders']);
    if (promtool) expect(spawnSync(promtool, ['check', 'metrics'], { input: raw })).toMatchObject({ status: 0 });
  });

  test('tell how overdue the next timer is', async () => {
    const { app, get } = await mailing();
    await app.dispatch('Place', { id: 'a', note: 'remind' });
    await untilStatus(app, { nextTimerAt: expect.any(String) });
    await app.pause('mailer');
    const dueAt = Date.parse((await statusOf(app)).nextTimerAt!);
    vi.useFakeTimers({ toFake: ['Date'], now: dueAt + 90_000 });
    onTestFinished(() => void vi.useRealTimers());
    expect((await get('/metrics')).raw).toContain('indextable_reaction_timer_overdue_seconds{reaction="mailer"} 90\n');
  });
});
