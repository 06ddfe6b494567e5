import * as indextable from 'indextable';
import * as v from 'valibot';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { latest, openApp } from '../support/apps.js';
import { domain, events } from '../support/domain.js';
import { expectError } from '../support/outcomes.js';

// As plain JavaScript has them, with no compiler in the way.
const { createApp, defineAggregate, defineApp, defineEvents, defineProjection, versioned } =
  indextable as unknown as Record<
    'createApp' | 'defineAggregate' | 'defineApp' | 'defineEvents' | 'defineProjection' | 'versioned',
    (...args: unknown[]) => { command: (...args: unknown[]) => unknown; upcast: (...args: unknown[]) => unknown }
  >;

const shape = z.object({ email: z.string(), address: z.object({ city: z.string() }), lines: z.array(z.object({})) });
const on = { Deleted: () => null };
const aCommand = { input: z.object({}), id: () => 'a', decide: () => [] };
const aggregate = (changes = {}) => defineAggregate({ name: 'user', events, state: shape, on, ...changes });
const projection = (changes = {}) =>
  defineProjection({ name: 'users', version: 1, events, row: shape, on, ...changes });
const index = (changes = {}) => projection({ indexes: { byEmail: { key: 'email', ...changes } } });

const mistakes: Record<string, [what: string, define: () => unknown, message: string][]> = {
  events: [
    [
      'a shape in place of a schema',
      () => defineEvents({ Paid: { total: z.number() } }),
      '"Paid" must be a Standard Schema',
    ],
    ['a reserved type', () => defineEvents({ $Paid: shape }), '"$Paid" is empty or reserved'],
    [
      'a reserved type, without defineEvents',
      () => aggregate({ events: { ...events, $Paid: shape } }),
      '"$Paid" is empty or reserved',
    ],
    ['a version without a way to it', () => versioned(shape).upcast(shape), '"upcast" must be a function'],
  ],
  aggregates: [
    ['no options', () => defineAggregate(), 'expected an object'],
    ['a hyphen in the name', () => aggregate({ name: 'user-account' }), 'no hyphen'],
    ['an unknown option', () => aggregate({ uniqe: {} }), 'Aggregate "user": unknown option "uniqe"'],
    ['no state', () => aggregate({ state: undefined }), '"state" must be a Standard Schema'],
    ['an unknown event type', () => aggregate({ on: { Removed: () => null } }), 'unknown event type "Removed"'],
    ['a handler that is no function', () => aggregate({ on: { Deleted: null } }), '"Deleted" must be a function'],
    [
      'a rule on an unknown field',
      () => aggregate({ unique: { mail: { key: 'mail' } } }),
      'rule "mail": unknown field',
    ],
    ['a rule on an object', () => aggregate({ unique: { home: { key: 'address' } } }), '"address" holds objects'],
    ['a rule as text', () => aggregate({ unique: { email: 'email' } }), 'rule "email": expected an object'],
    [
      'a command without decide',
      () => aggregate().command('Go', { ...aCommand, decide: undefined }),
      'Command "Go": "decide"',
    ],
    ['a space in a command name', () => aggregate().command('Go on', aCommand), '"name" must be'],
  ],
  projections: [
    ['no version', () => projection({ version: undefined }), 'Projection "users": "version" must be a whole number'],
    ['a dot in the name', () => projection({ name: 'a.b' }), '"name" must be'],
    ['an unknown option', () => projection({ index: {} }), 'unknown option "index"'],
    ['an unknown event type', () => projection({ on: { toString: () => null } }), 'unknown event type "toString"'],
    ['no categories', () => projection({ category: [] }), '"category" must be'],
    ['too many partitions', () => projection({ partitions: indextable.limits.partitions + 1 }), 'from 1 to 256'],
    ['an unknown error policy', () => projection({ onError: 'skip' }), '"halt" or "park"'],
    ['parking inline', () => projection({ inline: true, onError: 'park' }), 'nothing parks'],
  ],
  indexes: [
    ['no key', () => index({ key: undefined }), 'index "byEmail": "key" must be'],
    ['a function as the key', () => index({ key: () => 'email' }), '"key" must be'],
    ['a field twice in the key', () => index({ key: ['email', 'email'] }), 'different names'],
    ['an unknown key field', () => index({ key: 'mail' }), 'unknown field "mail" (known: email, address, lines)'],
    ['a misspelt path', () => index({ key: 'address.cty' }), 'unknown field "address.cty" (known: address.city)'],
    ['an object as the key', () => index({ key: 'address' }), '"address" holds objects'],
    ['objects as the sort', () => index({ sort: 'lines' }), '"lines" holds objects'],
    ['an unknown sort field', () => index({ sort: 'name' }), 'unknown field "name"'],
    ['an unknown copied field', () => index({ copy: ['name'] }), 'unknown field "name"'],
    ['one copied field as text', () => index({ copy: 'email' }), `"copy" must be 'all' or a list`],
    ['an unknown field in where', () => index({ where: { state: 1 } }), 'unknown field "state"'],
    ['an unknown operator', () => index({ where: { email: { $ne: '' } } }), 'unknown option "$ne" (known: in, all'],
    ['an unknown key type', () => index({ types: { email: 'text' } }), '"types" must be'],
    ['an unknown option', () => index({ caseInsensitive: true }), 'unknown option "caseInsensitive"'],
    [
      'an unknown field of a union',
      () => projection({ row: z.union([shape, z.object({})]), indexes: { a: { key: 'b' } } }),
      'unknown field "b"',
    ],
  ],
  apps: [
    [
      'an aggregate twice',
      () => defineApp({ aggregates: [aggregate(), aggregate()] }),
      'aggregate name "user" is used twice',
    ],
    [
      'a projection twice',
      () => defineApp({ projections: [projection(), index()] }),
      'projection name "users" is used twice',
    ],
    [
      'a command twice',
      () => defineApp({ aggregates: ['a', 'b'].map((name) => aggregate({ name }).command('Go', aCommand)) }),
      'command name "Go" is used twice',
    ],
    [
      'a projection among the aggregates',
      () => defineApp({ aggregates: [projection()] }),
      'what defineAggregate gives',
    ],
    ['a module in place of its default export', () => createApp({ default: domain }), 'unknown option "default"'],
  ],
};

describe.for(Object.entries(mistakes))('%s', ([, cases]) => {
  test.for(cases)('%s fails at once, by name', async ([, define, message]) => {
    await expectError(define, 'invalid-definition', message);
  });
});

test('the definitions that those mistakes were made in are sound', () => {
  const loose = projection({ name: 'loose', row: z.looseObject({}), indexes: { byAny: { key: 'any' } } });
  const mixed = z.object({ key: z.union([z.string(), z.object({})]), any: z.unknown(), at: z.array(z.date()) });
  const lenient = projection({ name: 'lenient', row: mixed, indexes: { byAll: { key: ['key', 'any', 'at'] } } });
  const parts = {
    aggregates: [aggregate().command('Go', aCommand)],
    projections: [index({ copy: ['lines'] }), loose, lenient],
  };
  expect(defineApp(parts)).toEqual({ ...parts, reactions: [] });
});

test.for([
  ['an unknown option', { stor: 'data' }, 'unknown option "stor"'],
  ['a mistyped URL', { store: 'mongo://ada:secret@localhost/shop' }, 'not mongo://***@localhost/shop'],
  ['an empty store', { store: '' }, '"store" must be'],
  ['workers as a number', { workers: 2 }, '"workers" must be'],
  ['a batch of no events', { tuning: { batchEvents: 0 } }, '"batchEvents" must be'],
] as const)('createApp refuses %s', async ([, options, message]) => {
  await expectError(() => createApp(domain, options), 'invalid-setup', message);
});

test('an app names what it does not have', async () => {
  const app = await openApp(domain);
  await expectError(() => app.query('orders'), 'not-found', 'unknown projection "orders" (known: users, counters)');
  await expectError(app.load(aggregate({ name: 'order' }) as never, 'a'), 'not-found', 'unknown aggregate "order"');
});

test('another Standard Schema library serves for events, input, state and rows', async () => {
  const placed = v.object({ at: v.pipe(v.string(), v.toDate()) });
  const events = indextable.defineEvents({ Placed: placed });
  const row = v.object({ at: v.date(), status: v.picklist(['open', 'paid']) });
  const order = indextable
    .defineAggregate({
      name: 'order',
      events,
      state: row,
      on: { Placed: (_, { data }) => ({ ...data, status: 'open' }) },
    })
    .command('Place', {
      input: v.objectAsync({
        id: v.pipeAsync(
          v.string(),
          v.checkAsync(async (id) => id !== 'taken', 'is taken'),
        ),
      }),
      id: ({ id }) => id,
      decide: () => [{ type: 'Placed', data: { at: '2020-01-01' } }],
    });
  const orders = indextable.defineProjection({
    ...{ name: 'orders', version: 1, category: 'order', events, row },
    on: { Placed: (_, { data }) => ({ ...data, status: 'open' }) },
    indexes: { byTime: { key: 'at', types: { at: 'date' } } },
  });
  const app = await openApp(indextable.defineApp({ aggregates: [order], projections: [orders] }));

  await expectError(app.dispatch('Place', { id: 'taken' }), 'invalid-input', 'id: is taken');
  await app.dispatch('Place', { id: 'o1' });
  expect((await app.query(orders).index.byTime.ids(new Date('2020-01-01'), latest)).items).toEqual(['o1']);
});
