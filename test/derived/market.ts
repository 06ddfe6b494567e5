import { defineApp, defineEvents, defineProjection, type App } from 'indextable';
import { z } from 'zod';
import { collect, latest } from '../support/apps.js';

const Customer = z.object({ name: z.string(), city: z.string(), tags: z.array(z.string()).optional() });
const Line = z.object({ seller: z.string(), cents: z.number(), kind: z.string().optional() });
const Order = z.object({
  customerId: z.string().nullable(),
  status: z.string(),
  day: z.number(),
  lines: z.array(Line),
  tags: z.array(z.string()).optional(),
  extra: z.unknown().optional(),
});

export const events = defineEvents({
  CustomerSet: Customer,
  CustomerGone: z.object({}),
  OrderSet: Order,
  OrderGone: z.object({}),
});

export const customersWith = (options: object = {}) =>
  defineProjection({
    ...{ name: 'customers', version: 1, events, category: 'customer', row: Customer },
    on: { CustomerSet: (_, { data }) => data, CustomerGone: () => null },
    ...options,
  });

export const joined = (from = customersWith()) => ({
  joins: { customer: { from, by: 'customerId', copy: ['name', 'city', 'tags'] } },
});

/** An app of one projection, `orders`, with whatever options a test needs. */
export function ordersWith(options: object = {}) {
  const on = { OrderSet: (_, { data }) => data, OrderGone: () => null };
  const orders = { name: 'orders', version: 1, events, category: 'order', row: Order, on, ...options };
  return defineApp({ projections: [defineProjection(orders as never)] });
}

export const customer = (id: string, city: string, more: object = {}) => ({
  ...{ stream: `customer-${id}`, type: 'CustomerSet' },
  data: { name: id.toUpperCase(), city, ...more },
});

export const order = (id: string | number, more: object = {}) => ({
  ...{ stream: `order-${id}`, type: 'OrderSet' },
  data: { customerId: 'a', status: 'open', day: 1, lines: [], ...more },
});

export const gone = (kind: 'Order' | 'Customer', id: string | number) => ({
  stream: `${kind.toLowerCase()}-${id}`,
  type: `${kind}Gone`,
  data: {},
});

export const line = (seller: string, cents: number, kind?: string) => ({ seller, cents, ...(kind && { kind }) });

export const tableOf = (app: App<unknown>) => app.query<Record<string, unknown>, unknown, unknown, unknown>('orders');

export async function idsOf(app: App<unknown>, index: string, key: unknown = [], options: object = {}) {
  const found = await collect(tableOf(app).index[index]!.iterate(key as never, { ...latest, ...options }));
  return found.map(({ id }) => id);
}

/** Each group as its key, its count and its sums. */
export async function groupsOf(app: App<unknown>, totals: string) {
  const { items } = await tableOf(app).totals[totals]!.list([], { ...latest, limit: 10_000 });
  return items.map(({ key, count, sum }) => [key, count, ...Object.values(sum)]);
}
