import { defineAggregate, defineApp, defineEvents, defineProjection, reject } from 'indextable';
import { z } from 'zod';

/** All of them exist before the first fault, so an index that lists fewer is half-built. */
export const COUNTERS = Array.from({ length: 60 }, (_, at) => `c${at}`);
export const ADDRESSES = ['ada', 'bob', 'cy', 'di', 'ed'].map((name) => `${name}@example.com`);

const token = z.string();
const address = z.object({ token, email: z.string() });

const events = defineEvents({
  // `nth` is what the command took the stream's length for, which shows a decision made on a stale state.
  Added: z.object({ token, amount: z.number(), nth: z.number() }),
  UserRegistered: address,
  EmailChanged: address,
  UserDeleted: z.object({ token }),
});

const counter = defineAggregate({
  name: 'counter',
  events,
  state: z.object({ count: z.number() }),
  on: { Added: (state) => ({ count: (state?.count ?? 0) + 1 }) },
}).command('Add', {
  input: z.object({ id: z.string(), token, amounts: z.array(z.number()) }),
  id: ({ id }) => id,
  decide: (state, { token, amounts }) =>
    amounts.map((amount, at) => ({ type: 'Added', data: { token, amount, nth: (state?.count ?? 0) + at } })),
});

const user = defineAggregate({
  name: 'user',
  events,
  state: z.object({ email: z.string() }),
  on: {
    UserRegistered: (_, { data }) => ({ email: data.email }),
    EmailChanged: (_, { data }) => ({ email: data.email }),
    UserDeleted: () => null,
  },
  unique: { email: { key: 'email', caseless: true } },
})
  .command('TakeEmail', {
    input: address.extend({ id: z.string() }),
    id: ({ id }) => id,
    decide: (state, { token, email }) => [{ type: state ? 'EmailChanged' : 'UserRegistered', data: { token, email } }],
  })
  .command('DeleteUser', {
    input: z.object({ id: z.string(), token }),
    id: ({ id }) => id,
    decide: (state, { token }) => (state ? [{ type: 'UserDeleted', data: { token } }] : reject('no such user')),
  });

/** `trail` depends on the order of the events. */
const tally = (name: string, options: { partitions: number; inline?: boolean }) =>
  defineProjection({
    ...{ name, version: 1, events, category: 'counter', ...options },
    row: z.object({ kind: z.string(), count: z.number(), total: z.number(), trail: z.number(), digit: z.number() }),
    on: {
      Added: (row, { data: { amount } }) => {
        const total = (row?.total ?? 0) + amount;
        const trail = ((row?.trail ?? 0) * 31 + amount) % 1_000_003;
        return { kind: 'counter', count: (row?.count ?? 0) + 1, total, trail, digit: total % 10 };
      },
    },
    indexes: { byKind: { key: 'kind', copy: 'all' }, byDigit: { key: 'digit', sort: 'trail' } },
  });

export const users = defineProjection({
  name: 'users',
  version: 1,
  events,
  category: 'user',
  partitions: 2,
  row: z.object({ email: z.string() }),
  on: {
    UserRegistered: (_, { data }) => ({ email: data.email }),
    EmailChanged: (row, { data }) => row && { email: data.email },
    UserDeleted: () => null,
  },
  indexes: { byEmail: { key: 'email', caseless: true, unique: true } },
});

export function chaosApp(hasBuiltInLog: boolean) {
  // A rebuild would wipe out the traces of a fault, so one projection is never rebuilt.
  const kept = tally('kept', { partitions: 3 });
  const rebuilt = [tally('rebuilt', { partitions: 2 })];
  if (hasBuiltInLog) rebuilt.push(tally('inline', { partitions: 1, inline: true }));
  const tallies = [kept, ...rebuilt];
  const config = defineApp({ aggregates: [counter, user], projections: [...tallies, users] });
  return { config, tallies, rebuildable: [...rebuilt, users].map(({ name }) => name) };
}
