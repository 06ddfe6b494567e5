import { createApp, defineAggregate, defineApp, defineEvents, defineProjection, type Total } from 'indextable';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

const Line = z.object({ productId: z.string(), sellerId: z.string(), cents: z.number() });
export const Order = z.object({
  customerId: z.string(),
  status: z.enum(['placed', 'paid', 'cancelled']),
  placedAt: z.date(),
  address: z.object({ zip: z.string() }).optional(),
  lines: z.array(Line),
  watcherIds: z.array(z.string()),
  cents: z.number(),
});

export const events = defineEvents({
  Registered: z.object({ name: z.string(), city: z.string() }),
  Listed: z.object({ category: z.string() }),
  Placed: z.object({ customerId: z.string(), lines: z.array(Line) }),
  Cancelled: z.object({ lines: z.array(Line) }),
});

export const customers = defineProjection({
  name: 'customers',
  version: 1,
  events,
  row: z.object({ name: z.string(), city: z.string(), age: z.number().optional() }),
  on: { Registered: (_, { data }) => data },
});

const products = defineProjection({
  name: 'products',
  version: 1,
  events,
  row: z.object({ category: z.string() }),
  on: { Listed: (_, { data }) => data },
});

export const orders = defineProjection({
  name: 'orders',
  version: 1,
  events,
  category: 'order',
  row: Order,
  on: {
    Placed: (_, { data, recordedAt }) => ({
      ...data,
      status: 'placed',
      placedAt: recordedAt,
      watcherIds: [],
      cents: data.lines.reduce((sum, line) => sum + line.cents, 0),
    }),
    Cancelled: (row) => {
      // @ts-expect-error Handlers never see a join.
      void row?.customer;
      return row && { ...row, status: 'cancelled', cents: row.lines.reduce((sum, line) => sum + line.cents, 0) };
    },
  },
  joins: {
    customer: { from: customers, by: 'customerId', copy: ['name', 'city'] },
    product: { from: products, by: 'lines.productId', copy: ['category'] },
    watchers: { from: customers, by: 'watcherIds', copy: ['name'] },
  },
  computed: {
    month: (row) => row.placedAt.toISOString().slice(0, 7),
    lengths: (row) => [row.customer?.name.length ?? 0],
  },
  indexes: {
    byZip: { key: 'address.zip' },
    bySeller: { key: 'lines.sellerId', sort: 'placedAt' },
    byCity: { key: 'customer.city', sort: 'placedAt', where: { status: { in: ['placed', 'paid'] } } },
    byLength: { key: 'lengths', copy: ['customer'] },
  },
  totals: {
    revenue: { key: ['month', 'lines.sellerId'], sum: ['lines.cents'], where: { status: { not: 'cancelled' } } },
    byCategory: { key: 'lines.product.category', sum: ['lines.cents', 'lengths'] },
    all: { key: [] },
  },
});

defineAggregate({
  name: 'order',
  events,
  state: z.object({ lines: z.array(Line), cents: z.number() }),
  on: { Placed: (_, { data: { lines } }) => ({ lines, cents: lines.reduce((sum, line) => sum + line.cents, 0) }) },
  unique: { product: { key: 'lines.productId' } },
}).command('Cancel', {
  input: z.string(),
  id: (id) => id,
  decide: (state) => (state ? [{ type: 'Cancelled', data: { lines: state.lines } }] : []),
});

export const table = (await createApp(defineApp({ projections: [orders] }))).query(orders);
const { index, totals } = table;

const { row } = (await table.get('o1'))!;
expectTypeOf(row.customer).toEqualTypeOf<{ name: string; city: string } | null>();
expectTypeOf(row.lines[0]!.product).toEqualTypeOf<{ category: string } | null>();
expectTypeOf(row.watchers).toEqualTypeOf<({ name: string } | null)[]>();
expectTypeOf(row).not.toHaveProperty('month');

await index.bySeller.list('s1', {
  where: { status: 'paid', 'address.zip': { from: '01', to: '02' }, month: '2024-03' },
});
await index.bySeller.list([], { prefix: 's', distinct: true });
await index.byCity.count('Lyon', { from: new Date(), where: { watcherIds: { all: ['a', 'b'] } } });
expectTypeOf((await index.byLength.list(3)).items[0]!.row).toEqualTypeOf<{ customer: typeof row.customer }>();

expectTypeOf(await totals.revenue.get(['2024-03', 's1'])).toEqualTypeOf<
  Total<[string, string], 'lines.cents'> | undefined
>();
expectTypeOf((await totals.byCategory.list()).items[0]!.key).toEqualTypeOf<string>();
await totals.revenue.top('2024-03', { by: 'lines.cents', limit: 10 });
await totals.revenue.top([], { by: 'count' });
await totals.all.get();
await totals.all.get([], { waitFor: 'latest' });

// @ts-expect-error The computed field gives numbers.
await index.byLength.list('3');
// @ts-expect-error `get` needs the whole key.
await totals.revenue.get('2024-03');
// @ts-expect-error It is not summed.
await totals.revenue.top('2024-03', { by: 'cents' });
// @ts-expect-error No such status.
await index.bySeller.list('s1', { where: { status: { in: ['payed'] } } });
// @ts-expect-error It is not copied.
await index.bySeller.list('s1', { where: { 'customer.age': 7 } });

const Comment = z.object({
  author: z.string(),
  get replies() {
    return z.array(Comment);
  },
});
defineProjection({
  name: 'a',
  version: 1,
  events,
  row: Comment,
  on: {},
  indexes: { by: { key: 'replies.replies.author' } },
});
