import { createApp, defineAggregate, defineApp, defineEvents, defineReaction } from 'indextable';
import type { DecideContext, Dispatched } from 'indextable';
import { createTestApp } from 'indextable/testing';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';
import { orders, order as plainOrder } from './shop.js';

interface Mailer {
  send(orderId: string, options: { idempotencyKey: string; signal: AbortSignal }): Promise<void>;
}
declare const mail: Mailer;

const DAY = 86_400_000;
const at = new Date();
const events = defineEvents({
  OrderPlaced: z.object({ placedAt: z.coerce.date() }),
  OrderPaid: z.object({ sku: z.string() }),
});
const stateless = { events, state: z.object({}), on: {} };
const byId = { input: z.object({ id: z.string() }), id: () => 1 };

const order = defineAggregate({ ...stateless, name: 'order' }).command('CancelUnpaid', { ...byId, decide: () => [] });
const stock = defineAggregate({ ...stateless, name: 'stock' }).command('Reserve', {
  input: z.object({ sku: z.string(), orderId: z.string(), count: z.number().default(1) }),
  id: ({ sku }) => sku,
  decide: () => [],
});
const invoice = defineAggregate({ ...stateless, name: 'invoice' }).command('Bill', {
  ...byId,
  decide: (_state, _input, _context: DecideContext<{ rate: number }>) => [],
});
const [aggregates, projections] = [[order, stock], [orders]];

const fulfilment = defineReaction({
  name: 'fulfilment',
  events,
  category: 'order',
  aggregates: [order, stock],
  services: (services: { mail: Mailer }) => services,
  on: {
    OrderPlaced: ({ streamId, recordedAt }, { schedule }) =>
      schedule('CancelUnpaid', { id: streamId }, { at: new Date(recordedAt.getTime() + DAY) }),
    OrderPaid: async ({ streamId, data }, { dispatch, services, key, signal }) => {
      await dispatch('Reserve', { sku: data.sku, orderId: streamId });
      await services.mail.send(streamId, { idempotencyKey: key, signal });
    },
  },
});
const config = defineApp({ aggregates, projections, reactions: [fulfilment] });

const app = await createApp(config, { services: { mail } });
await app.dispatch('Reserve', { sku: 'a', orderId: 'o1' });
// @ts-expect-error the reaction's services are missing
await createApp(config);
// @ts-expect-error they are missing from the options
await createApp(config, { workers: true });
// @ts-expect-error one is missing
await createApp(config, { services: {} });
// @ts-expect-error it is no mailer
await createApp(config, { services: { mail: 'smtp' } });

const testApp = await createTestApp(config, { now: at, services: { mail } });
await testApp.advance(DAY);
// @ts-expect-error no such command
await testApp.dispatch('Ship', { id: 'o1' });
// @ts-expect-error it is no mailer
await createTestApp(config, { services: { mail: 'smtp' } });
// @ts-expect-error a time is a Date
await createTestApp(config, { now: 0, services: { mail } });

// Commands and events.
const sender = defineReaction({
  name: 'sender',
  events,
  aggregates: [order, stock],
  on: {
    async OrderPlaced({ type, data }, { dispatch, schedule, services }) {
      expectTypeOf(type).toEqualTypeOf<'OrderPlaced'>();
      expectTypeOf(data.placedAt).toEqualTypeOf<Date>();
      expectTypeOf(services).toBeUnknown();
      expectTypeOf(await dispatch('CancelUnpaid', { id: 'o1' }, { key: 1 })).toEqualTypeOf<Dispatched>();
      // @ts-expect-error the field is another type's
      void data.sku;
      // @ts-expect-error no such command
      await dispatch('Cancel', { id: 'o1' });
      // @ts-expect-error no such command
      await schedule('Cancel', { id: 'o1' }, { at });
      // @ts-expect-error the input is another command's
      await dispatch('Reserve', { id: 'o1' });
      // @ts-expect-error the id is text
      await schedule('CancelUnpaid', { id: 1 }, { at });
      // @ts-expect-error its aggregate is not listed
      await dispatch('Bill', { id: 'o1' });
      // @ts-expect-error its aggregate is not listed
      await schedule('Bill', { id: 'o1' }, { at });
      // @ts-expect-error a timer needs a time
      await schedule('CancelUnpaid', { id: 'o1' });
      // @ts-expect-error a timer needs a time
      await schedule('CancelUnpaid', { id: 'o1' }, { key: 'a' });
      // @ts-expect-error a time is a Date
      await schedule('CancelUnpaid', { id: 'o1' }, { at: DAY });
      // @ts-expect-error only a timer has a time
      await dispatch('CancelUnpaid', { id: 'o1' }, { at });
    },
  },
});
// @ts-expect-error no such event type
defineReaction({ name: 'a', events, on: { OrderShipped: () => {} } });
// @ts-expect-error no such event type, beside one that there is
defineReaction({ name: 'a', events, on: { OrderPaid: () => {}, OrderShipped: () => {} } });

// A reaction without aggregates reads, but sends nothing.
const reader = defineReaction({
  name: 'reader',
  events,
  on: {
    async OrderPaid({ streamId, position }, { load, query, dispatch, schedule }) {
      const { state } = await load(plainOrder, streamId);
      expectTypeOf(state).toEqualTypeOf<{ readonly status: 'open' | 'paid' } | null>();
      const found = await query(orders).get(streamId, { waitFor: position });
      expectTypeOf(found?.row.total).toEqualTypeOf<number | undefined>();
      // @ts-expect-error no such index
      await query(orders).index.bySku.list('a');
      // @ts-expect-error it has no commands
      await dispatch('CancelUnpaid', { id: 'o1' });
      // @ts-expect-error it has no commands
      await schedule('CancelUnpaid', { id: 'o1' }, { at });
    },
  },
});

// Reactions that ask for no services need none, and hide none of another's.
await createApp(defineApp({ reactions: [reader] }));
await createApp(defineApp({ aggregates, reactions: [sender, reader] }));
const mixed = defineApp({ aggregates, reactions: [reader, fulfilment, sender] });
await createApp(mixed, { services: { mail } });
// @ts-expect-error one of the reactions needs a mailer
await createApp(mixed);

// A handler has its own services and those of its aggregates, and the app needs every reaction's.
const billing = defineReaction({
  name: 'billing',
  events,
  aggregates: [invoice],
  services: (services: { print(text: string): void }) => services,
  on: {
    OrderPaid(_, { services }) {
      expectTypeOf(services.rate).toEqualTypeOf<number>();
      expectTypeOf(services.print).toEqualTypeOf<(text: string) => void>();
      // @ts-expect-error it did not ask for that
      void services.mail;
    },
  },
});
const whole = defineApp({ aggregates: [order, stock, invoice], reactions: [fulfilment, billing] });
await createApp(whole, { services: { mail, rate: 0.2, print: () => {} } });
// @ts-expect-error one reaction's service is missing
await createApp(whole, { services: { mail, rate: 0.2 } });
// @ts-expect-error the other's is
await createApp(whole, { services: { rate: 0.2, print: () => {} } });
// @ts-expect-error an aggregate's is
await createApp(whole, { services: { mail, print: () => {} } });

// A reaction that needs more than another is a subtype of it, and must not be lost in a list of both.
const needier = defineReaction({
  name: 'needier',
  events,
  services: (services: { mail: Mailer; from: string }) => services,
  on: { OrderPaid: () => {} },
});
const reactions = [fulfilment, needier, reader];
await createApp(defineApp({ aggregates, reactions }), { services: { mail, from: 'shop' } });
// @ts-expect-error the sender's name is missing
await createApp(defineApp({ aggregates, reactions }), { services: { mail } });
