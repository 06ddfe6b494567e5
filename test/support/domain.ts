import { defineAggregate, defineApp, defineEvents, defineProjection, reject } from 'indextable';
import { z } from 'zod';

// Two small domains: users, whose emails are unique, and counters, which show an event that is lost or applied twice.

const id = z.string();
const email = z.string().nullable();

export const events = defineEvents({
  Registered: z.object({ email }),
  EmailChanged: z.object({ email }),
  Deleted: z.object({}),
  Added: z.object({ amount: z.number() }),
  Noted: z.unknown(),
});

export const userWith = (unique?: Record<string, { key: 'email'; caseless?: boolean }>) =>
  defineAggregate({
    name: 'user',
    events,
    state: z.object({ email }),
    on: { Registered: (_, { data }) => data, EmailChanged: (_, { data }) => data, Deleted: () => null },
    unique,
  })
    .command('Register', {
      input: z.object({ id, email }),
      id: (input) => input.id,
      decide: (state, { email }) => (state ? reject('already registered') : [{ type: 'Registered', data: { email } }]),
    })
    .command('ChangeEmail', {
      input: z.object({ id, email }),
      id: (input) => input.id,
      decide: (state, { email }) => {
        if (!state) return reject('no such user');
        return state.email === email ? [] : [{ type: 'EmailChanged', data: { email } }];
      },
    })
    .command('Delete', {
      input: z.object({ id }),
      id: (input) => input.id,
      decide: (state) => (state ? [{ type: 'Deleted', data: {} }] : []),
    });

export const user = userWith({ email: { key: 'email', caseless: true } });

export const counter = defineAggregate({
  name: 'counter',
  events,
  state: z.object({ total: z.number() }),
  on: { Added: (state, { data }) => ({ total: (state?.total ?? 0) + data.amount }) },
})
  .command('Add', {
    input: z.object({ id, amount: z.number().default(1) }),
    id: (input) => input.id,
    decide: (_, { amount }) => [{ type: 'Added', data: { amount } }],
  })
  .command('Note', {
    input: z.object({ id, notes: z.array(z.unknown()) }),
    id: (input) => input.id,
    decide: (_, { notes }) => notes.map((data) => ({ type: 'Noted' as const, data })),
  });

type Options = { name?: string; version?: number; inline?: boolean; partitions?: number };

export const usersWith = (options: Options = {}) =>
  defineProjection({
    name: 'users',
    version: 1,
    events,
    category: 'user',
    row: z.object({ email }),
    on: { Registered: (_, { data }) => data, EmailChanged: (_, { data }) => data, Deleted: () => null },
    indexes: { byEmail: { key: 'email', caseless: true, unique: true } },
    ...options,
  });

/** Its handler fails on this amount. */
export const UNLUCKY = 13;

export const countersWith = (options: Options = {}) =>
  defineProjection({
    name: 'counters',
    version: 1,
    events,
    category: 'counter',
    row: z.object({ total: z.number() }),
    on: {
      Added: (row, { data }) => {
        if (data.amount === UNLUCKY) throw new Error('unlucky');
        return { total: (row?.total ?? 0) + data.amount };
      },
    },
    indexes: { byTotal: { key: 'total' } },
    ...options,
  });

export const users = usersWith();
export const counters = countersWith();
export const domain = defineApp({ aggregates: [user, counter], projections: [users, counters] });
export const commandsOnly = defineApp({ aggregates: [user, counter] });

export const added = (id: string | number, amount = 1) => ({
  stream: `counter-${id}`,
  type: 'Added',
  data: { amount },
});
