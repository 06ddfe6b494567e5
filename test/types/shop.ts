import { createApp, defineAggregate, defineApp, defineEvents, defineProjection, reject } from 'indextable';
import { z } from 'zod';

export const status = z.enum(['open', 'paid']);
const line = z.object({ sku: z.string(), kind: z.enum(['goods', 'service']) });

export const events = defineEvents({
  Placed: z.object({ customer: z.string(), total: z.number(), placedAt: z.coerce.date<string | Date>() }),
  Paid: z.object({}),
});

export const order = defineAggregate({
  name: 'order',
  events,
  state: z.object({ status }),
  on: { Placed: () => ({ status: 'open' }), Paid: (state) => state && { ...state, status: 'paid' } },
}).command('Place', {
  input: z.object({ id: z.string(), customer: z.string(), total: z.number().default(0) }),
  id: (input) => input.id,
  decide: (state, { customer, total }, { now }) =>
    state ? reject('already placed') : [{ type: 'Placed', data: { customer, total, placedAt: now } }],
});

export const row = z.object({
  customer: z.string(),
  total: z.number(),
  placedAt: z.date(),
  status,
  coupon: z.string().nullish(),
  tags: z.array(z.enum(['new', 'settled'])),
  lines: z.array(line),
});
export type Row = z.infer<typeof row>;

export const orders = defineProjection({
  name: 'orders',
  version: 1,
  events,
  row,
  on: {
    Placed: (_, { data }) => ({ ...data, status: 'open', tags: ['new'], lines: [{ sku: 'a', kind: 'goods' }] }),
    Paid: (row) => row && { ...row, status: 'paid', tags: [...row.tags, 'settled'] },
  },
  indexes: {
    byCustomer: { key: 'customer', sort: 'placedAt', copy: ['status'] },
    byCoupon: { key: 'coupon', unique: true },
    byTag: { key: 'tags', sort: 'total', where: { status: 'open' }, copy: [] },
    byStatusAndTotal: { key: ['status', 'total'], sort: 'customer', unique: true, copy: 'all' },
  },
});

export const app = await createApp(defineApp({ aggregates: [order], projections: [orders] }));
export const { index } = app.query(orders);
