import { defineAggregate, defineApp, defineEvents, defineProjection, reject, type Projection } from 'indextable';
import { z } from 'zod';
import type { Branch, Index, Totals } from './nested-loops.js';

// A club's members and orders, with a projection of each kind. Most rows depend on the order of their events.

const [text, cents] = [z.string(), z.int()];
const Profile = z.object({ email: text, city: text });
const Order = z.object({ memberId: text, address: z.object({ city: text }), cents });
const Payment = z.object({ city: text, cents });
const events = defineEvents({ ProfileSet: Profile, Left: z.object({}), Paid: Payment, OrderSet: Order });

export type Fact = { stream: string; type: string; data: Branch };

/** What each command decides, given the stream's state. Null stands for a refusal. */
export const DECISIONS = {
  SetProfile: (state, data) =>
    state?.email === data.email && state?.city === data.city ? [] : [{ type: 'ProfileSet', data }],
  Leave: (state) => (state ? [{ type: 'Left', data: {} }] : []),
  Pay: (state, data) => state && [{ type: 'Paid', data }],
  SetOrder: (_, data) => [{ type: 'OrderSet', data }],
} satisfies Record<string, (state: Branch | null, data: Branch) => Omit<Fact, 'stream'>[] | null>;

const commandOf = (name: keyof typeof DECISIONS) => ({
  input: z.object({ id: text, data: z.looseObject({}) }),
  id: ({ id }) => id,
  decide: (state, { data }) => (DECISIONS[name](state, data) as never) ?? reject('no such member'),
});

const profileHandlers = { ProfileSet: (_, { data }) => data, Left: () => null };

export const member = defineAggregate({
  ...{ name: 'member', events, state: Profile, on: profileHandlers },
  unique: { email: { key: 'email', caseless: true } },
})
  .command('SetProfile', commandOf('SetProfile'))
  .command('Leave', commandOf('Leave'))
  .command('Pay', commandOf('Pay'));

const order = defineAggregate({ name: 'order', events, state: z.object({}), on: {} }).command(
  'SetOrder',
  commandOf('SetOrder'),
);

/** A projection, as both the library and the model take it. */
export interface Plan {
  category?: string[];
  id?: (event: Fact) => string[];
  row: z.ZodType;
  on: Record<string, (row: Branch | null, event: Fact) => Branch | null>;
  joins?: Record<string, { from: string; by: string; copy: string[] }>;
  computed?: Record<string, (row: Branch) => string>;
  indexes: Record<string, Index>;
  totals: Record<string, Totals>;
  onError?: 'park';
}

const index = (key: string, more: Partial<Index> = {}): Index => ({ key: [key], where: {}, caseless: false, ...more });
const totals = (key: string[], ...sum: string[]): Totals => ({ key, sum, where: {} });

const Trail = z.object({ steps: z.array(text), cents });
const addStep = (row, { stream, data }) => ({
  steps: [...(row?.steps ?? []), `${stream} ${data.email ?? data.address.city}`].slice(-4),
  cents: (row?.cents ?? 0) + (data.cents ?? 0),
});
const addPayment = (row, { stream, data }) => {
  const cents = (row?.cents ?? 0) + data.cents;
  if (cents < 0) throw new Error('overdrawn');
  return { payer: stream, cents };
};
const payments = {
  row: z.object({ payer: text, cents }),
  on: { Paid: addPayment },
  onError: 'park',
  indexes: { byPayer: index('payer') },
  totals: { all: totals([], 'cents') },
} as const;

/** A projection comes after those that it joins. */
export const PLANS: Record<string, Plan> = {
  members: {
    ...{ category: ['member'], row: Profile, on: profileHandlers },
    computed: { initial: ({ email }) => (email as string)[0]! },
    indexes: { byEmail: index('email', { caseless: true }), byInitial: index('initial', { copy: ['city'] }) },
    totals: { perCity: totals(['city', 'initial']) },
  },
  // A member and an order with the same id share a row.
  trails: {
    ...{ category: ['member', 'order'], row: Trail },
    on: { ProfileSet: addStep, OrderSet: addStep, Left: () => null },
    indexes: { byStep: index('steps', { sort: ['cents'] }) },
    totals: { all: totals([], 'cents') },
  },
  cities: {
    row: Trail,
    id: ({ data }) => [(data.city ?? (data.address as Branch).city) as string, 'anywhere'],
    on: {
      ProfileSet: addStep,
      OrderSet: addStep,
      Paid: (row, { data }) => (data.cents === 0 ? null : row),
    },
    indexes: { byCents: index('cents') },
    totals: { perStep: totals(['steps'], 'cents') },
  },
  orders: {
    category: ['order'],
    row: z.object({ memberId: text, city: text, cents }),
    on: { OrderSet: (_, { data: { address, ...rest } }) => ({ ...rest, ...(address as Branch) }) },
    joins: {
      buyer: { from: 'members', by: 'memberId', copy: ['email', 'city'] },
      place: { from: 'cities', by: 'city', copy: ['steps', 'cents'] },
    },
    computed: { route: ({ buyer, city }) => `${(buyer as Branch | null)?.city as string} to ${city as string}` },
    indexes: {
      byEmail: index('buyer.email', { sort: ['cents'] }),
      byRoute: index('route', { copy: ['buyer'] }),
      byStep: index('place.steps', { where: { 'buyer.city': { not: 'Oslo' } } }),
    },
    totals: { perRoute: totals(['route'], 'cents', 'place.cents'), perEmail: totals(['buyer.email'], 'cents') },
  },
  // Whether a payment is parked depends on those before it, which in a till are of other streams too.
  accounts: { ...payments, category: ['member'] },
  tills: { ...payments, id: ({ data }) => [data.city as string] },
};

export type Layouts = Record<string, { partitions: number; inline: boolean }>;

export function clubWith(layouts: Layouts) {
  const made: Record<string, Projection> = {};
  for (const [name, { joins = {}, ...plan }] of Object.entries(PLANS)) {
    const joined = Object.entries(joins).map(([field, join]) => [field, { ...join, from: made[join.from] }]);
    const options = { name, version: 1, events, ...plan, ...layouts[name], joins: Object.fromEntries(joined) };
    made[name] = defineProjection(options as never);
  }
  return defineApp({ aggregates: [member, order], projections: Object.values(made) });
}
