export const STARTER_CONFIG = `import { defineAggregate, defineApp, defineEvents, defineProjection, reject } from 'indextable';
import { z } from 'zod';

const profile = z.object({ email: z.string(), name: z.string(), city: z.string() });

// What can happen.
const events = defineEvents({
  UserRegistered: profile,
  EmailChanged: z.object({ email: z.string() }),
});

// Commands decide which events to append. Each user has a stream, \`user-<id>\`.
export const user = defineAggregate({
  name: 'user',
  events,
  state: z.object({ email: z.string() }),
  on: {
    UserRegistered: (_, { data }) => ({ email: data.email }),
    EmailChanged: (_, { data }) => ({ email: data.email }),
  },
  unique: { email: { key: 'email', caseless: true } },
})
  .command('RegisterUser', {
    input: profile.extend({ userId: z.string() }),
    id: (input) => input.userId,
    decide: (state, { email, name, city }) =>
      state ? reject('already registered') : [{ type: 'UserRegistered', data: { email, name, city } }],
  })
  .command('ChangeEmail', {
    input: z.object({ userId: z.string(), email: z.string() }),
    id: (input) => input.userId,
    decide: (state, { email }) => (state ? [{ type: 'EmailChanged', data: { email } }] : reject('no such user')),
  });

// A table with a row for each user.
export const users = defineProjection({
  name: 'users',
  version: 1, // Raise it when you change a handler.
  events,
  category: 'user',
  row: profile,
  on: {
    UserRegistered: (_, { data }) => data,
    EmailChanged: (row, { data }) => row && { ...row, email: data.email },
  },
  // Add or change an index, and it is filled from the rows at the next start.
  indexes: {
    byEmail: { key: 'email', caseless: true, unique: true },
    byCity: { key: 'city', sort: 'name', copy: ['name'] },
  },
});

export default defineApp({ aggregates: [user], projections: [users] });
`;
