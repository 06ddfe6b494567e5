import { defineApp, defineEvents, defineProjection } from 'indextable';
import { z } from 'zod';

const buyer = z.object({ city: z.string() });
const line = z.object({ sellerId: z.string(), cents: z.number() });
const sale = z.object({ buyerId: z.string(), placedAt: z.coerce.date(), lines: z.array(line) });

const buyers = defineProjection({
  ...{ name: 'buyers', version: 1, events: defineEvents({ Moved: buyer }), category: 'buyer', row: buyer },
  on: { Moved: (_, { data }) => data },
});

export const salesRules = {
  name: 'sales',
  version: 1,
  events: defineEvents({ Placed: sale, Voided: z.object({}) }),
  category: 'sale',
  row: sale.extend({ placedAt: z.date(), status: z.enum(['open', 'void']) }),
};

/** Has each kind of path. No computed field but `day` has its type declared. */
export const sales = defineProjection({
  ...salesRules,
  partitions: 2,
  on: {
    Placed: (_, { data }) => ({ ...data, status: 'open' }),
    Voided: (row) => row && { ...row, status: 'void' },
  },
  joins: { buyer: { from: buyers, by: 'buyerId', copy: ['city'] } },
  computed: {
    month: (row) => row.placedAt.toISOString().slice(0, 7),
    size: (row) => row.lines.length,
    day: (row) => row.placedAt.getUTCDate(),
    due: (row) => [new Date(row.placedAt.getTime() + 86_400_000)],
    mixed: (row) => (row.lines.length > 1 ? 'many' : 1),
  },
  indexes: {
    byCity: { key: 'buyer.city', sort: 'placedAt' },
    bySeller: { key: 'lines.sellerId', sort: ['buyer.city', 'lines.cents'] },
    bySize: { key: 'size', sort: 'due', where: { status: { in: ['open', 'void'] }, 'lines.cents': { from: 1 } } },
    byDay: { key: 'day', types: { day: 'number' }, copy: ['buyer'] },
  },
  totals: {
    revenue: { key: ['month', 'lines.sellerId'], sum: ['lines.cents'], where: { status: { not: 'void' } } },
    byCity: { key: 'buyer.city' },
    perSize: { key: 'size' },
    byMixed: { key: 'mixed' },
    all: { key: [] },
  },
});

export const placed = (id: string, buyerId: string, day: string, ...lines: [sellerId: string, cents: number][]) => ({
  stream: `sale-${id}`,
  type: 'Placed',
  data: { buyerId, placedAt: new Date(day), lines: lines.map(([sellerId, cents]) => ({ sellerId, cents })) },
});

export const moved = (id: string, city: string) => ({ stream: `buyer-${id}`, type: 'Moved', data: { city } });

export const history = [
  moved('1', 'Lyon'),
  placed('a', '1', '2024-03-01', ['s1', 100], ['s1', 200], ['007', 900]),
  moved('2', '01234'),
  placed('b', '2', '2024-03-02', ['s1', 300]),
  placed('c', '1', '2024-04-03', ['s2', 50]),
];

export default defineApp({ projections: [sales] });
