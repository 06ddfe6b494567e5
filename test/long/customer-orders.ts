import { defineApp, defineEvents, defineProjection } from 'indextable';
import { z } from 'zod';

const Customer = z.object({ name: z.string() });
const Order = z.object({ customerId: z.string(), cents: z.number() });
const events = defineEvents({ Named: Customer, Placed: Order });

const customers = defineProjection({
  ...{ name: 'customers', version: 1, events, category: 'customer', row: Customer },
  on: { Named: (_, { data }) => data },
});

export const orders = defineProjection({
  ...{ name: 'orders', version: 1, events, category: 'order', row: Order },
  on: { Placed: (_, { data }) => data },
  joins: { customer: { from: customers, by: 'customerId', copy: ['name'] } },
  indexes: { byName: { key: 'customer.name' } },
  totals: { byName: { key: 'customer.name', sum: ['cents'] } },
});

export const config = defineApp({ projections: [orders] });
