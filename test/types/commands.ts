import { createApp, defineAggregate, defineApp, reject, type DecideContext, type Dispatched } from 'indextable';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';
import { app, events, order, row } from './shop.js';

expectTypeOf(await app.dispatch('Place', { id: 'a', customer: 'ada' })).toEqualTypeOf<Dispatched>();
expectTypeOf((await app.load(order, 'a')).state).toEqualTypeOf<{ readonly status: 'open' | 'paid' } | null>();
// @ts-expect-error no such command
await app.dispatch('Pay', { id: 'a' });
// @ts-expect-error the customer is missing
await app.dispatch('Place', { id: 'a' });
// @ts-expect-error no such field
await app.dispatch('Place', { id: 'a', customer: 'ada', totl: 5 });

const input = z.object({ id: z.string(), count: z.number().default(1) });

order.command('Several', {
  input,
  id: ({ id }) => id,
  async decide(state, { count }) {
    expectTypeOf(count).toEqualTypeOf<number>();
    if (!state) reject('no such order');
    if (state.status === 'paid') return [];
    return [
      { type: 'Placed', data: { customer: 'ada', total: count, placedAt: '2020-01-01' } },
      { type: 'Paid', data: {} },
    ];
  },
});
order.command('Each', { input, id: () => 1, decide: () => [1, 2].map(() => ({ type: 'Paid', data: {} })) });
// @ts-expect-error no such event type
order.command('Wrong', { input, id: () => 1, decide: () => [{ type: 'Shipped', data: {} }] });
// @ts-expect-error the data is another type's
order.command('Wrong', { input, id: () => 1, decide: () => [{ type: 'Placed', data: {} }] });
// @ts-expect-error an id cannot be missing
order.command('Wrong', { input, id: () => undefined, decide: () => [] });

const state = { name: 'order', events, state: row };
defineAggregate({ ...state, on: {}, unique: { pair: { key: ['customer', 'coupon'] }, tag: { key: 'tags' } } });
// @ts-expect-error no such field
defineAggregate({ ...state, on: {}, unique: { email: { key: 'email' } } });
// @ts-expect-error objects make no key
defineAggregate({ ...state, on: {}, unique: { line: { key: 'lines' } } });

// The app must be given the services of every command.
const needy = order
  .command('Price', {
    input,
    id: () => 1,
    decide: (_state, _input, _context: DecideContext<{ price(): number }>) => [],
  })
  .command('Tax', { input, id: () => 1, decide: (_state, _input, _context: DecideContext<{ rate: number }>) => [] });
const other = defineAggregate({ ...state, on: {} }).command('Other', { input, id: () => 1, decide: () => [] });
const config = defineApp({ aggregates: [needy, other] });
const served = await createApp(config, { services: { price: () => 1, rate: 0.2 } });
await served.dispatch('Other', { id: 'a' });
await served.dispatch('Tax', { id: 'a' });
// @ts-expect-error one service is missing
await createApp(config, { services: { rate: 0.2 } });
// @ts-expect-error all are
await createApp(config);

// @ts-expect-error an app without aggregates has no commands
await (await createApp(defineApp({ projections: [] }))).dispatch('Place', {});
