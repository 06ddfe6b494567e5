import { defineAggregate, defineApp, type Activity } from 'indextable';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { collect, openApp, setUps } from '../support/apps.js';
import { commandsOnly, counter, events, user } from '../support/domain.js';
import { expectError, tally, times } from '../support/outcomes.js';
import { around, touches } from '../support/store-spies.js';

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('a command appends its events, and gives the place of the last', async () => {
    const app = await openApp(commandsOnly, await fresh());
    expect(await app.load(counter, 'a')).toEqual({ state: null, revision: -1 });

    const first = await app.dispatch('Add', { id: 'a', amount: 5 });
    const second = await app.dispatch('Note', { id: 'a', notes: [{ n: 1 }, { n: 2 }] });

    expect(first).toEqual({ stream: 'counter-a', revision: 0, position: expect.stringMatching(/^[\w-]+$/) });
    expect(await app.load(counter, 'a')).toEqual({ state: { total: 5 }, revision: 2 });
    expect(await collect(app.read('counter-a'))).toMatchObject([
      { ...first, type: 'Added', data: { amount: 5 }, streamId: 'a', recordedAt: expect.any(Date), metadata: {} },
      { type: 'Noted', data: { n: 1 }, revision: 1 },
      { ...second, type: 'Noted', data: { n: 2 }, revision: 2 },
    ]);
  });

  test('a command that is rejected, or decides on no events, appends nothing', async () => {
    const app = await openApp(commandsOnly, await fresh());
    const registered = await app.dispatch('Register', { id: 'ada', email: 'a@x' });

    await expectError(app.dispatch('Register', { id: 'ada', email: 'b@x' }), 'rejected', /^already registered$/);
    expect(await app.dispatch('ChangeEmail', { id: 'ada', email: 'a@x' })).toEqual(registered);
    expect(await collect(app.export())).toHaveLength(1);
  });

  test('ten commands on one stream all succeed, in the order they were sent', async () => {
    const app = await openApp(commandsOnly, await fresh());
    const results = await Promise.all(times(10, () => app.dispatch('Add', { id: 'a' })));
    expect(results.map(({ revision }) => revision)).toEqual(times(10, Number));
  });

  test('so do commands on one stream from several apps', async () => {
    const options = await fresh();
    const apps = await Promise.all(times(5, () => openApp(commandsOnly, options)));
    expect(await tally(times(50, (n) => apps[n % 5]!.dispatch('Add', { id: 'a' })))).toEqual({ ok: 50 });
    expect(await apps[0]!.load(counter, 'a')).toEqual({ state: { total: 50 }, revision: 49 });
  });

  test('no answer rests on a state that another app has since changed', async () => {
    const options = await fresh();
    const [one, other] = [await openApp(commandsOnly, options), await openApp(commandsOnly, options)];
    await one.dispatch('Register', { id: 'ada', email: 'a@x' });

    await other.dispatch('ChangeEmail', { id: 'ada', email: 'b@x' });
    expect(await one.dispatch('ChangeEmail', { id: 'ada', email: 'a@x' })).toMatchObject({ revision: 2 });
    await other.dispatch('Delete', { id: 'ada' });
    expect(await one.dispatch('Register', { id: 'ada', email: 'c@x' })).toMatchObject({ revision: 4 });
    expect((await other.load(user, 'ada')).state).toEqual({ email: 'c@x' });
  });

  test('of two commands that expect the same revision, one is refused', async () => {
    const options = await fresh();
    const apps = [await openApp(commandsOnly, options), await openApp(commandsOnly, options)];
    for (const expectedRevision of [-1, 0, 1]) {
      const calls = apps.map((app) => app.dispatch('Add', { id: 'a' }, { expectedRevision }));
      expect(await tally(calls)).toEqual({ ok: 1, 'revision-conflict': 1 });
    }
    const error = await expectError(
      apps[0]!.dispatch('Add', { id: 'a' }, { expectedRevision: 7 }),
      'revision-conflict',
    );
    expect(error.details).toEqual({ stream: 'counter-a', expected: 7, actual: 2 });
  });

  test('metadata, with correlation and causation ids, is stored with each event', async () => {
    const app = await openApp(commandsOnly, await fresh());
    const options = { metadata: { by: 'ada' }, correlationId: 'c1', causationId: 'c2' };
    await app.dispatch('Note', { id: 'a', notes: [{}, {}] }, options);
    expect((await collect(app.read('counter-a'))).map(({ metadata }) => metadata)).toEqual(
      times(2, () => ({ by: 'ada', $correlationId: 'c1', $causationId: 'c2' })),
    );
  });

  test('ids that look alike, or hold separators, are streams of their own', async () => {
    const options = await fresh();
    const ids = ['a', 'A', 'a ', 'a-b', 'a\0', '"a"', '$a', '😀', 'x'.repeat(900), 'x'.repeat(901)];
    const writer = await openApp(commandsOnly, options);
    await Promise.all(ids.map((id, amount) => writer.dispatch('Add', { id, amount })));

    const reader = await openApp(commandsOnly, options);
    for (const [total, id] of ids.entries()) expect((await reader.load(counter, id)).state).toEqual({ total });
  });
});

test('commands that arrive together share a commit', async () => {
  const app = await openApp(commandsOnly);
  let commits = 0;
  around('commit', (proceed, batch) => ((commits += Number(touches(batch, 'log.pages'))), proceed()));
  await Promise.all(times(500, (n) => app.dispatch('Add', { id: `${n}` })));
  expect(commits).toBeLessThan(10);
});

test('each command is reported with its outcome', async () => {
  const heard: Activity[] = [];
  const app = await openApp(commandsOnly, { onActivity: (activity) => heard.push(activity) });
  await tally(times(2, () => app.dispatch('Register', { id: 'ada', email: null })));
  expect(heard).toMatchObject(['ok', 'rejected'].map((outcome) => ({ type: 'command', name: 'Register', outcome })));
});

describe('decide', () => {
  const appThatDecides = (decide: (...args: unknown[]) => unknown, services?: unknown) => {
    const aggregate = counter.command('Try', { input: z.any(), id: () => 7, decide: decide as () => [] });
    return openApp(defineApp({ aggregates: [aggregate] }), { services });
  };

  test('may be async, and gets the time, the services, the metadata and a signal', async () => {
    const services = { price: async () => 42 };
    const app = await appThatDecides(async (_state, _input, context) => {
      expect(context).toMatchObject({ now: expect.any(Date), services, metadata: { by: 'ada', $causationId: 'c' } });
      expect(context.signal.aborted).toBe(false);
      return [{ type: 'Added', data: { amount: await services.price() } }];
    }, services);
    await app.dispatch('Try', {}, { metadata: { by: 'ada' }, causationId: 'c' });
    expect((await app.load(counter, 7)).state).toEqual({ total: 42 });
  });

  const noted = (data: unknown) => [{ type: 'Noted', data }];
  test.for([
    ['throws', () => JSON.parse('{'), 'handler-failed', 'Command Try failed'],
    ['returns nothing', (): void => {}, 'handler-failed', 'returned undefined, not an array'],
    ['returns a bare event', () => noted({})[0], 'handler-failed', 'not an array'],
    ['returns a null event', (): null[] => [null], 'handler-failed', 'unknown event type'],
    ['names an unknown type', () => [{ type: 'toString' }], 'handler-failed', 'unknown event type "toString"'],
    ['gives data that does not fit', () => [{ type: 'Added', data: {} }], 'invalid-event', 'amount'],
    ['gives unfit data of an unhandled type', () => [{ type: 'Registered', data: {} }], 'invalid-event', 'email'],
    ['gives NaN', () => noted({ n: NaN }), 'invalid-input', 'holds NaN'],
    ['gives a Map', () => noted(new Map()), 'invalid-input', 'holds a Map'],
    ['gives a bigint', () => noted([1n]), 'invalid-input', 'holds a bigint'],
    [
      'gives what turns into NaN',
      () =>
        noted(
          new (class Price {
            toJSON = () => NaN;
          })(),
        ),
      'invalid-input',
      'holds NaN',
    ],
  ] as const)('that %s fails its command, and appends nothing', async ([, decide, code, message]) => {
    const app = await appThatDecides(decide);
    await expectError(app.dispatch('Try', {}), code, message);
    expect(await collect(app.export())).toEqual([]);
  });
});

test.for([
  ['an unknown command', ['Subtract', {}], 'not-found', 'unknown command "Subtract" (known: Register, '],
  ['input that does not fit', ['Add', { id: 'a', amount: '1' }], 'invalid-input', 'Invalid input for Add: amount'],
  ['an empty id', ['Add', { id: '' }], 'invalid-input', 'may not be empty'],
  ['an id with a lone surrogate', ['Add', { id: '\ud800' }], 'invalid-input', 'well-formed'],
  ['an unknown option', ['Add', { id: 'a' }, { idempotenceKey: 'k' }], 'invalid-input', '"idempotenceKey"'],
  ['a revision as text', ['Add', { id: 'a' }, { expectedRevision: '0' }], 'invalid-input', '"expectedRevision"'],
  ['an empty idempotency key', ['Add', { id: 'a' }, { idempotencyKey: '' }], 'invalid-input', '"idempotencyKey"'],
] as const)('%s is refused by name', async ([, call, code, message]) => {
  const app = await openApp(commandsOnly);
  await expectError(Reflect.apply(app.dispatch, app, call), code, message);
});

test.for([
  ['throws', () => JSON.parse('{'), 'JSON'],
  ['returns nothing', () => undefined, 'returned undefined'],
  ['is async', async () => JSON.parse('{'), 'returned a Promise'],
  ['gives a state that does not fit', () => ({ total: 'many' }), 'total'],
  ['changes its state in place', (state: { total: number }) => (state.total++, state), /read.only/],
  ['does so outside strict mode', new Function('state', 'state.total++; return state'), /read.only/],
] as const)('an event whose handler %s is never stored', async ([, handler, message]) => {
  const on = { Added: () => ({ total: 1 }), Noted: handler as () => null };
  const fragile = defineAggregate({ name: 'counter', events, state: z.object({ total: z.number() }), on });
  const app = await openApp({ ...commandsOnly, aggregates: [{ ...fragile, commands: counter.commands }] });
  await app.dispatch('Add', { id: 'a' });

  await expectError(app.dispatch('Note', { id: 'a', notes: [{}] }), 'handler-failed', message);
  expect(await app.load(counter, 'a')).toEqual({ state: { total: 1 }, revision: 0 });
});
