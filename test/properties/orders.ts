import fc from 'fast-check';
import { defineEvents, defineProjection, type PortableEvent } from 'indextable';
import { z } from 'zod';
import type { Branch, Index, JoinedRow, Totals } from './nested-loops.js';

// Orders that can be joined in every way, random events for them, and the same fold and joins written plainly.

const [text, amount] = [z.string().nullish(), z.number().nullish()];
const [texts, amounts] = [z.array(z.string().nullable()), z.array(z.number().nullable())];
const Line = z.object({
  productId: amount,
  seller: text,
  cents: amount,
  marks: texts,
  bonuses: amounts,
  boxes: z.array(z.object({ grams: amount })),
});
const Order = z.object({
  customerId: text,
  parentId: text,
  watcherIds: texts,
  status: z.string(),
  isGift: z.boolean(),
  placedAt: z.coerce.date(),
  fee: amount,
  tags: texts,
  address: z.object({ zip: text, ownerId: text, floors: amounts }).nullish(),
  lines: z.array(Line),
});
const Customer = z.object({ name: z.string(), city: text, credit: amount, labels: texts, visits: z.number() });
const Product = z.object({ category: text, price: amount });

const events = defineEvents({
  Placed: Order,
  Amended: Order.partial(),
  Registered: Customer,
  Edited: Customer.partial(),
  Listed: Product,
  Removed: z.object({}),
});

const common = { version: 1, events };
const customers = defineProjection({
  ...{ ...common, name: 'customers', category: 'customer', row: Customer },
  on: { Registered: (_, { data }) => data, Edited: (row, { data }) => row && { ...row, ...data }, Removed: () => null },
});
const products = defineProjection({
  ...{ ...common, name: 'products', category: 'product', row: Product },
  on: { Listed: (_, { data }) => data, Removed: () => null },
});
const ownRules = { ...common, category: 'order', row: Order.extend({ placedAt: z.date() }) };
const parents = defineProjection({
  ...{ ...ownRules, name: 'parents' },
  on: { Placed: (_, { data }) => data, Amended: (row, { data }) => row && { ...row, ...data }, Removed: () => null },
});

export const JOINS = {
  customer: { from: customers, by: 'customerId', copy: ['name', 'city', 'credit', 'labels'] },
  owner: { from: customers, by: 'address.ownerId', copy: ['city'] },
  watchers: { from: customers, by: 'watcherIds', copy: ['name', 'credit'] },
  product: { from: products, by: 'lines.productId', copy: ['category', 'price'] },
  // One event changes both sides of this one.
  parent: { from: parents, by: 'parentId', copy: ['status'] },
};

type Seen = z.infer<typeof Order> & { customer?: { name: string } | null };

export const COMPUTED = {
  year: (row: Seen) => row.placedAt.getUTCFullYear(),
  halves: (row: Seen) => row.lines.map(({ cents }) => (typeof cents === 'number' ? cents / 2 : null)),
  /** Throws for a row without a customer. */
  initial: (row: Seen) => row.customer!.name.slice(0, 1),
};

export interface Definition {
  joins: string[];
  computed: string[];
  indexes: Record<string, Index>;
  totals: Record<string, Totals>;
  partitions: number;
  inline: boolean;
}

const only = (all: object, names: string[]) =>
  Object.fromEntries(Object.entries(all).filter(([name]) => names.includes(name)));

export const ordersWith = ({ joins, computed, ...tables }: Definition) =>
  defineProjection({
    ...{ ...ownRules, name: 'orders' },
    on: { Placed: (_, { data }) => data, Amended: (row, { data }) => row && { ...row, ...data }, Removed: () => null },
    // Paths that are drawn at random have no types to check.
    ...({ ...tables, joins: only(JOINS, joins), computed: only(COMPUTED, computed) } as object),
  });

/** Every order, customer and product, by its stream. */
export type Streams = Map<string, Branch>;

export function plainFold(streams: Streams, { stream, type, data }: PortableEvent): void {
  const row = streams.get(stream);
  if (type === 'Removed') streams.delete(stream);
  else if (type !== 'Amended' && type !== 'Edited') streams.set(stream, data as Branch);
  else if (row) streams.set(stream, { ...row, ...(data as Branch) });
}

export function plainJoin(streams: Streams, { joins, computed }: Definition): (JoinedRow & { fails: boolean })[] {
  const copyOf = (join: keyof typeof JOINS, category: string, id: unknown) => {
    const other = id === null || id === undefined ? undefined : streams.get(`${category}-${id}`);
    return other ? only(other, JOINS[join].copy) : null;
  };
  const orders = [...streams.keys()].filter((stream) => stream.startsWith('order-'));
  return orders.sort().map((stream) => {
    const row = structuredClone(streams.get(stream)!);
    const { address, lines, watcherIds } = row as { address?: Branch; lines: Branch[]; watcherIds: string[] };
    if (joins.includes('customer')) row.customer = copyOf('customer', 'customer', row.customerId);
    if (joins.includes('parent')) row.parent = copyOf('parent', 'order', row.parentId);
    if (joins.includes('watchers')) row.watchers = watcherIds.map((id) => copyOf('watchers', 'customer', id));
    if (joins.includes('owner') && address) address.owner = copyOf('owner', 'customer', address.ownerId);
    if (joins.includes('product'))
      for (const line of lines) line.product = copyOf('product', 'product', line.productId);

    const joined = { id: stream.slice('order-'.length), row, computed: {} as Branch, fails: false };
    for (const name of computed) {
      try {
        joined.computed[name] = COMPUTED[name as keyof typeof COMPUTED](row as Seen);
      } catch {
        joined.fails = true;
      }
    }
    return joined;
  });
}

// There are few of each, so that rows share keys and conditions often hold.
export const anyText = fc.constantFrom('a', 'A', 'a b', 'b');
export const anyAmount = fc.constantFrom(-0.1, 0.1, 0.2, 3, 1e15);
export const anyDate = fc.constantFrom(new Date(-1e12), new Date(0), new Date(1), new Date(1.7e12));
export const anyCustomerId = fc.constantFrom('c', 'c1', 'c 1', '😀');
const anyProductId = fc.nat(2);
const anyOrderId = fc.nat(11).map(String);

const orNull = <Value>(value: fc.Arbitrary<Value>) => fc.option(value, { freq: 6 });
const listOf = <Value>(value: fc.Arbitrary<Value>) => fc.array(value, { maxLength: 3 });
const recordOf = (required: object, optional: object = {}) =>
  fc.tuple(fc.record(required), fc.record(optional), fc.nat(20)).map(([one, other, leftOut]) => ({
    ...one,
    ...Object.fromEntries(Object.entries(other).filter((_, at) => at !== leftOut % 7)),
  }));
const someOf = (fields: Record<string, fc.Arbitrary<unknown>>) =>
  fc
    .subarray(Object.keys(fields), { minLength: 1, maxLength: 2 })
    .chain((names) => fc.record(only(fields, names), { noNullPrototype: true }));

const anyLine = recordOf(
  {
    marks: listOf(orNull(anyText)),
    bonuses: listOf(orNull(anyAmount)),
    boxes: listOf(recordOf({}, { grams: orNull(anyAmount) })),
  },
  { productId: orNull(anyProductId), seller: orNull(anyText), cents: orNull(anyAmount) },
);
const anyAddress = recordOf(
  { floors: listOf(orNull(anyAmount)) },
  { zip: orNull(anyText), ownerId: orNull(anyCustomerId) },
);
const ofEveryOrder = {
  watcherIds: listOf(orNull(anyCustomerId)),
  status: anyText,
  isGift: fc.boolean(),
  placedAt: anyDate,
  tags: listOf(orNull(anyText)),
  lines: listOf(anyLine),
};
const ofMostOrders = {
  customerId: orNull(anyCustomerId),
  parentId: orNull(anyOrderId),
  fee: orNull(anyAmount),
  address: orNull(anyAddress),
};
const ofEveryCustomer = { name: anyText, labels: listOf(anyText), visits: fc.nat(9) };
const ofMostCustomers = { city: orNull(anyText), credit: orNull(anyAmount) };

const IDS = { order: anyOrderId, customer: anyCustomerId, product: anyProductId.map(String) };
const eventOf = (weight: number, category: keyof typeof IDS, type: string, data: fc.Arbitrary<object>) => ({
  weight,
  arbitrary: fc
    .tuple(IDS[category], data)
    .map(([id, data]): PortableEvent => ({ stream: `${category}-${id}`, type, data })),
});

export const anyEvent = fc.oneof(
  eventOf(8, 'order', 'Placed', recordOf(ofEveryOrder, ofMostOrders)),
  eventOf(6, 'order', 'Amended', someOf({ ...ofEveryOrder, ...ofMostOrders })),
  eventOf(2, 'order', 'Removed', fc.constant({})),
  eventOf(4, 'customer', 'Registered', recordOf(ofEveryCustomer, ofMostCustomers)),
  eventOf(3, 'customer', 'Edited', someOf({ ...ofEveryCustomer, ...ofMostCustomers })),
  eventOf(2, 'customer', 'Removed', fc.constant({})),
  eventOf(3, 'product', 'Listed', recordOf({}, { category: orNull(anyText), price: orNull(anyAmount) })),
  eventOf(1, 'product', 'Removed', fc.constant({})),
);
