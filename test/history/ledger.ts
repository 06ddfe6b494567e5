import { defineAggregate, defineApp, defineEvents, defineProjection, type HistoryStep } from 'indextable';
import { z } from 'zod';

/** The projections' handler fails on this amount. */
export const UNLUCKY = 13;

export const events = defineEvents(
  {
    Paid: z.object({ amount: z.number(), to: z.array(z.string()).default([]), note: z.string().optional() }),
    Checked: z.object({}),
    Closed: z.object({}),
    Counted: z.object({ grains: z.coerce.bigint() }),
  },
  { renamed: { Deposited: 'Paid' }, ignored: ['Audited'] },
);

export const account = defineAggregate({
  name: 'account',
  events,
  state: z.object({ total: z.number() }),
  on: { Paid: (state, { data }) => ({ total: (state?.total ?? 0) + data.amount }), Closed: () => null },
  snapshotVersion: 1,
}).command('Pay', {
  input: z.object({ id: z.string(), amount: z.number() }),
  id: ({ id }) => id,
  decide: (_, { amount }) => [{ type: 'Paid', data: { amount } }],
});

type Options = { name?: string; category?: string[]; onError?: 'park'; factor?: number; byPayee?: boolean };

export const balancesWith = ({ factor = 1, byPayee, ...options }: Options = {}) =>
  defineProjection({
    name: 'balances',
    version: factor,
    events,
    category: ['account', 'card', 'account-old'],
    id: byPayee ? (event) => (event.type === 'Paid' ? event.data.to : null) : undefined,
    row: z.object({ total: z.number(), times: z.array(z.date()), note: z.string().optional() }),
    on: {
      Paid: (row, { data: { amount, note }, recordedAt }) => {
        if (amount === UNLUCKY) throw new Error('unlucky');
        return { total: (row?.total ?? 0) + amount * factor, times: [row?.times[0] ?? recordedAt], note };
      },
      Checked: (row) => row,
      Closed: () => null,
    },
    ...options,
  });

export const balances = balancesWith();
export const payees = balancesWith({ name: 'payees', byPayee: true });
export const parking = balancesWith({ name: 'parking', onError: 'park' });

export const ledger = defineApp({ aggregates: [account], projections: [balances, payees, parking] });
export default ledger;

export const paid = (stream: string, amount = 1, data: object = {}) => ({
  stream,
  type: 'Paid',
  data: { amount, ...data },
});
export const bare = (stream: string, type: string) => ({ stream, type, data: {} });
export const many = <Item>(length: number, make: (at: number) => Item) => Array.from({ length }, (_, at) => make(at));

/** Each step as its stream, and the total before and after it. */
export const totalsOf = (steps: readonly HistoryStep<{ total: number }>[]) =>
  steps.map(({ event, before, after }) => [event.stream, before?.total ?? null, after?.total ?? null]);
