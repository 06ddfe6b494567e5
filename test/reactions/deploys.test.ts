import { defineApp, defineEvents, defineProjection } from 'indextable';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { openApp } from '../support/apps.js';
import { eventually, expectError } from '../support/outcomes.js';
import { embedded } from '../support/stores.js';
import {
  events,
  gate,
  notesIn,
  order,
  plainBook,
  recorder,
  shopWith,
  statusOf,
  untilLive,
  untilStatus,
  withoutReactions,
} from './shop.js';

/** Each call starts a release on the same store. */
function releases() {
  const store = embedded.fresh();
  return (config: ReturnType<typeof shopWith>, workers: boolean | 'standby' = true) =>
    openApp(config, { store, workers });
}

async function placeAndPay(app, id: string) {
  await app.dispatch('Place', { id });
  await app.dispatch('Pay', { id });
}

test('a new reaction or type starts where the first process with it did, even one that runs no worker', async () => {
  const [deploy, { calls, on }] = [releases(), recorder('Placed', 'Paid')];
  const old = await deploy(withoutReactions);
  await placeAndPay(old, 'before');
  await deploy(shopWith({ Placed: on.Placed }), false);
  await placeAndPay(old, 'between');
  const standby = await deploy(shopWith(on), 'standby');
  await placeAndPay(old, 'after');
  expect(await statusOf(standby)).toMatchObject({ state: 'catching-up', owner: null });
  expect(calls).toEqual([]);

  await untilLive(await deploy(shopWith(on)));
  expect(calls.sort()).toEqual(['Paid after', 'Placed after', 'Placed between']);
});

test('with `start: "beginning"` a new type gets the whole log, and no other runs again', async () => {
  const [deploy, { calls, on }] = [releases(), recorder('Placed', 'Paid')];
  const old = await deploy(withoutReactions);
  await placeAndPay(old, 'o1');
  const first = await deploy(shopWith({ Placed: on.Placed }, { start: 'beginning' }));
  await placeAndPay(old, 'o2');
  await untilLive(first);
  expect(calls.splice(0).sort()).toEqual(['Placed o1', 'Placed o2']);

  await untilLive(await deploy(shopWith(on, { start: 'beginning' })));
  expect(calls.sort()).toEqual(['Paid o1', 'Paid o2']);
});

test('a restart, a rebuild and an import run nothing', async () => {
  const [deploy, { calls, on }] = [releases(), recorder('Placed')];
  const row = z.object({ note: z.string() });
  const notes = defineProjection({ name: 'notes', version: 1, events, row, on: { Placed: (_, { data }) => data } });
  const config = defineApp({ ...shopWith(on), projections: [notes] });
  const first = await deploy(config);
  await first.dispatch('Place', { id: 'o1' });
  await eventually(() => expect(calls).toEqual(['Placed o1']));
  await first.close();

  const second = await deploy(config);
  await second.import([{ stream: 'order-o1', type: 'Placed', data: { note: 'history' } }]);
  await second.rebuild(notes);
  await second.dispatch('Place', { id: 'o2' });
  await untilLive(second);
  expect(calls).toEqual(['Placed o1', 'Placed o2']);
});

test('closing lets a handler finish and send its commands, and the next worker does not repeat it', async () => {
  const [deploy, slow] = [releases(), gate()];
  let calls = 0;
  const config = shopWith({
    Placed: async (_, { dispatch }) => (calls++, await slow.opened, dispatch('Note', { id: 'b', note: 'sent' })),
  });
  const first = await deploy(config);
  await first.dispatch('Place', { id: 'o1' });
  await eventually(() => expect(calls).toBe(1));
  setTimeout(slow.open, 200);
  await first.close();

  const second = await deploy(config);
  await untilLive(second);
  expect([calls, await notesIn(second, 'b')]).toEqual([1, ['sent']]);
});

test('after a rollback, work without a handler waits in order for a worker that has one', async () => {
  const [deploy, { calls, on }] = [releases(), recorder('Placed', 'Paid')];
  await (await deploy(shopWith(on))).close();
  const old = await deploy(shopWith({ Placed: on.Placed }));
  await old.dispatch('Pay', { id: 'o1' });
  await old.dispatch('Place', { id: 'o1' });
  await old.dispatch('Place', { id: 'o2' });
  await untilStatus(old, { state: 'stalled', queued: 2, parked: 0 });
  await eventually(() => expect(calls).toEqual(['Placed o2']));
  expect((await old.status()).problems).toEqual([expect.stringContaining('needs a handler for Paid in "order"')]);

  await untilLive(await deploy(shopWith(on)));
  expect(calls).toEqual(['Placed o2', 'Paid o1', 'Placed o1']);
});

test('a handler is retired by `drop`, or by ignoring its type', async () => {
  const [deploy, { calls, on }] = [releases(), recorder('Placed', 'Paid')];
  const first = await deploy(shopWith(on));
  await expectError(first.drop('mailer'), 'invalid-input', 'the config has it');
  await first.close();

  const { Paid, ...rest } = events;
  const ignoring = await deploy(
    shopWith({ Placed: on.Placed }, { events: defineEvents(rest, { ignored: ['Paid'] }) as never }),
  );
  await placeAndPay(ignoring, 'o1');
  await untilLive(ignoring);
  await ignoring.close();

  const app = await deploy(shopWith({ Placed: on.Placed }));
  await app.dispatch('Pay', { id: 'o2' });
  await app.dispatch('Place', { id: 'o2' });
  await untilStatus(app, { state: 'stalled', queued: 2 });
  expect(await app.drop('mailer')).toEqual({ generations: [], types: ['Paid'] });
  await placeAndPay(app, 'o3');
  await untilLive(app);
  expect(calls.sort()).toEqual(['Placed o1', 'Placed o2', 'Placed o3']);
});

test('a timer whose command a worker lacks waits for one that has it, or is dropped', async () => {
  const deploy = releases();
  const config = shopWith({
    Placed: ({ streamId }, { schedule }) => schedule('Note', { id: streamId }, { at: new Date(0) }),
  });
  const lacking = shopWith({ Placed: () => {} }, { aggregates: [order, plainBook as never] });
  const leaveTimer = async (id: string) => {
    const app = await deploy(lacking);
    const timer = { reaction: 'mailer', hash: id.repeat(32), at: 0, command: 'Note', metadata: {}, cause: 'none' };
    const timers = [{ ...timer, input: JSON.stringify({ input: { id } }) }];
    await app.import([{ stream: `order-${id}`, type: 'Placed', data: { note: '' }, timers }]);
    await untilStatus(app, { state: 'stalled', queued: 1 });
    expect((await app.status()).problems).toEqual([expect.stringContaining('needs the command Note')]);
    return app;
  };
  const first = await leaveTimer('a');
  await first.drop('mailer');
  await untilLive(first);
  await first.close();
  await leaveTimer('b');

  const able = await deploy(config);
  await untilLive(able);
  expect([await notesIn(able, 'a'), await notesIn(able, 'b')]).toEqual([[], ['']]);
});

test('a reaction that the config no longer has keeps its work until it is dropped', async () => {
  const [deploy, { calls, on }] = [releases(), recorder('Placed')];
  const Paid = (_, { schedule }) => schedule('Note', { id: 'b' }, { at: new Date(Date.now() + 3_600_000) });
  const config = shopWith({ ...on, Paid });
  const [first, without] = [await deploy(config), await deploy(withoutReactions)];
  await first.dispatch('Pay', { id: 'o1' });
  await untilStatus(first, { state: 'live', nextTimerAt: expect.any(String) });
  await expectError(without.drop('mailer'), 'invalid-input', 'Stop that first');
  await first.close();
  await without.dispatch('Place', { id: 'kept' });
  const second = await deploy(config);
  await untilLive(second);
  await second.close();

  await without.dispatch('Place', { id: 'dropped' });
  expect((await without.status()).unusedReactions).toEqual(['mailer']);
  expect(await without.drop('mailer')).toEqual({ generations: [], types: ['Paid', 'Placed'] });
  expect((await without.status()).unusedReactions).toEqual([]);
  const third = await deploy(config);
  await third.dispatch('Place', { id: 'new' });
  await untilStatus(third, { state: 'live', nextTimerAt: null });
  expect(calls).toEqual(['Placed kept', 'Placed new']);
});

test('where a reaction has taken the name of a projection, `drop` means the projection', async () => {
  const deploy = releases();
  const mailer = defineProjection({ name: 'mailer', version: 1, events, row: z.object({}), on: {} });
  await (await deploy(defineApp({ ...withoutReactions, projections: [mailer] }))).close();
  const app = await deploy(shopWith({}));
  await expectError(app.drop('mailer', { kind: 'reaction' }), 'invalid-input', 'Reaction "mailer" is in use');
  await expectError(app.drop('other', { kind: 'reaction' }), 'not-found');
  expect(await app.drop('mailer')).toEqual({ generations: [1] });
});

test.for([
  [() => shopWith({ Shipped: () => {} } as never), 'unknown event type "Shipped"'],
  [() => shopWith({}, { concurrency: 0 }), '"concurrency" must be a whole number from 1 to 1000'],
  [() => shopWith({}, { retries: 3 } as never), 'unknown option "retries"'],
  [
    () => shopWith({ Placed: () => {} }, { category: 'orders' }),
    'Reaction "mailer": no aggregate writes the category "orders"',
  ],
  [() => defineApp({ ...shopWith({}), aggregates: [order] }), 'it may send Note'],
  [
    () => defineApp({ ...shopWith({}), reactions: [...shopWith({}).reactions, ...shopWith({}).reactions] }),
    'used twice',
  ],
] as const)('a mistaken definition is refused: %#', async ([define, message]) => {
  await expectError(define, 'invalid-definition', message);
});
