import { defineAggregate, reject } from 'indextable';
import { z } from 'zod';
import { Customer, events, Order, Product } from './events.js';

const anId = z.object({ id: z.string() });
const id = (input: { id: string }) => input.id;

export const customer = defineAggregate({
  name: 'customer',
  events,
  state: Customer.pick({ email: true }),
  on: { CustomerJoined: (_, { data }) => ({ email: data.email }) },
  unique: { email: { key: 'email', caseless: true } },
});

export const product = defineAggregate({
  name: 'product',
  events,
  state: Product,
  on: { ProductListed: (_, { data }) => data },
}).command('MoveProduct', {
  input: anId.extend({ category: z.string() }),
  id,
  decide: (state, { category }) => (state ? [{ type: 'ProductMoved', data: { category } }] : reject('no such product')),
});

export const order = defineAggregate({
  name: 'order',
  events,
  state: z.object({ isPaid: z.boolean(), notes: z.int() }),
  on: {
    OrderPlaced: () => ({ isPaid: false, notes: 0 }),
    OrderPaid: (state) => state && { ...state, isPaid: true },
    OrderNoted: (state) => state && { ...state, notes: state.notes + 1 },
  },
})
  .command('PlaceOrder', {
    input: anId.extend(Order.shape),
    id,
    decide: (state, { id, ...data }) => (state ? reject(`${id} is taken`) : [{ type: 'OrderPlaced', data }]),
  })
  .command('PayOrder', { input: anId, id, decide: () => [{ type: 'OrderPaid', data: {} }] })
  .command('ShipOrder', { input: anId, id, decide: () => [{ type: 'OrderShipped', data: { carrier: 'post' } }] })
  .command('ReturnOrder', { input: anId, id, decide: () => [{ type: 'OrderReturned', data: {} }] })
  .command('CancelUnpaid', {
    input: anId,
    id,
    decide: (state) => (state?.isPaid ? reject('it is paid') : [{ type: 'OrderCancelled', data: {} }]),
  })
  .command('NoteOrder', {
    input: anId.extend({ note: z.string() }),
    id,
    decide: (_, { note }) => [{ type: 'OrderNoted', data: { note } }],
  })
  .command('AskForReminder', {
    input: anId.extend({ at: z.iso.datetime() }),
    id,
    decide: (_, { at }) => [{ type: 'ReminderWanted', data: { at } }],
  });
