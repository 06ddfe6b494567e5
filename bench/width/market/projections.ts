import { defineProjection } from 'indextable';
import { z } from 'zod';
import { Customer, events, Order, Product } from './events.js';

export const customers = defineProjection({
  name: 'customers',
  version: 1,
  events,
  category: 'customer',
  row: Customer,
  on: { CustomerJoined: (_, { data }) => data, CustomerMoved: (row, { data }) => row && { ...row, ...data } },
  indexes: { byEmail: { key: 'email', caseless: true, unique: true } },
});

const products = defineProjection({
  name: 'products',
  version: 1,
  events,
  category: 'product',
  row: Product,
  on: { ProductListed: (_, { data }) => data, ProductMoved: (row, { data }) => row && { ...row, ...data } },
});

/** The orders, as a release that has `added` indexes defines them. */
export const ordersWith = (added: Record<string, { key: 'lines.productId' }>) =>
  defineProjection({
    name: 'orders',
    version: 1,
    events,
    category: 'order',
    row: Order.extend({ status: z.string(), placedAt: z.coerce.date(), note: z.string().nullable() }),
    on: {
      OrderPlaced: (_, { data, recordedAt }) => ({ ...data, status: 'placed', placedAt: recordedAt, note: null }),
      OrderPaid: (row) => row && { ...row, status: 'paid' },
      OrderShipped: (row) => row && { ...row, status: 'shipped' },
      OrderCancelled: (row) => row && { ...row, status: 'cancelled' },
      OrderNoted: (row, { data }) => row && { ...row, ...data },
    },
    joins: {
      customer: { from: customers, by: 'customerId', copy: ['name', 'city'] },
      product: { from: products, by: 'lines.productId', copy: ['category'] },
    },
    computed: { month: (row) => row.placedAt.toISOString().slice(0, 7) },
    indexes: {
      byZip: { key: 'address.zip' },
      bySeller: { key: 'lines.sellerId', sort: 'placedAt' },
      byCity: { key: 'customer.city', sort: 'placedAt', where: { status: { not: 'cancelled' } } },
      ...added,
    },
    totals: {
      revenue: { key: ['month', 'lines.sellerId'], sum: ['lines.cents'], where: { status: { not: 'cancelled' } } },
      perCategory: { key: 'lines.product.category', sum: ['lines.cents'] },
      perCustomer: { key: 'customerId', sum: ['lines.cents'] },
    },
  });

export const orders = ordersWith({});

/** It cannot track a courier's parcels, so it always has parked events. */
export const parcels = defineProjection({
  name: 'parcels',
  version: 1,
  events,
  category: 'order',
  row: z.object({ carrier: z.string() }),
  onError: 'park',
  on: {
    OrderShipped(_, { data }) {
      if (data.carrier === 'courier') throw new Error('A courier gives no tracking');
      return data;
    },
  },
});

/** A projection that the market's config lacks: it is built on demand, and then dropped. */
export const reportNamed = (name: string) =>
  defineProjection({
    name,
    version: 1,
    events,
    category: 'order',
    row: Order.pick({ customerId: true }),
    on: { OrderPlaced: (_, { data }) => ({ customerId: data.customerId }) },
    indexes: { byCustomer: { key: 'customerId' } },
  });
