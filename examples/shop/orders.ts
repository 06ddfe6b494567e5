import { defineAggregate, defineProjection, reject } from 'indextable';
import { z } from 'zod';
import { events, orderStatus } from './events.js';

const orderId = z.string();

export const order = defineAggregate({
  name: 'order',
  events,
  state: z.object({ status: orderStatus, total: z.number() }),
  on: {
    OrderPlaced: (_, { data }) => ({ status: 'placed', total: data.total }),
    OrderChanged: (_, { data }) => data,
  },
})
  .command('PlaceOrder', {
    input: z.object({ orderId, customerId: z.string(), total: z.number(), placedAt: z.coerce.date().optional() }),
    id: (input) => input.orderId,
    decide: (state, { customerId, total, placedAt }, { now }) =>
      state
        ? reject('already placed')
        : [{ type: 'OrderPlaced', data: { customerId, total, placedAt: placedAt ?? now } }],
  })
  .command('ChangeOrder', {
    input: z.object({ orderId, status: orderStatus, total: z.number() }),
    id: (input) => input.orderId,
    decide: (state, { status, total }) => {
      if (!state) return reject('no such order');
      if (state.status === 'cancelled') return reject('the order is cancelled');
      return [{ type: 'OrderChanged', data: { status, total } }];
    },
  });

export const orderRow = z.object({
  customerId: z.string(),
  status: orderStatus,
  total: z.number(),
  placedAt: z.date(),
});

export const orders = defineProjection({
  name: 'orders',
  version: 1,
  events,
  category: 'order',
  row: orderRow,
  on: {
    OrderPlaced: (_, { data }) => ({ ...data, status: 'placed' }),
    OrderChanged: (row, { data }) => row && { ...row, status: data.status, total: data.total },
  },
  indexes: {
    byCustomer: { key: 'customerId', sort: 'placedAt' },
  },
});
