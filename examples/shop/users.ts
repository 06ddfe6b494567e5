import { defineAggregate, defineProjection, reject } from 'indextable';
import { z } from 'zod';
import { events, profile } from './events.js';

const userId = z.string();

export const user = defineAggregate({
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
  .command('RegisterUser', {
    input: profile.extend({ userId }),
    id: (input) => input.userId,
    decide: (state, { email, name, city }) =>
      state ? reject('already registered') : [{ type: 'UserRegistered', data: { email, name, city } }],
  })
  .command('ChangeEmail', {
    input: z.object({ userId, email: z.string() }),
    id: (input) => input.userId,
    decide: (state, { email }) => {
      if (!state) return reject('no such user');
      return state.email === email ? [] : [{ type: 'EmailChanged', data: { email } }];
    },
  })
  .command('DeleteUser', {
    input: z.object({ userId }),
    id: (input) => input.userId,
    decide: (state) => (state ? [{ type: 'UserDeleted', data: {} }] : []),
  });

export const users = defineProjection({
  name: 'users',
  version: 1,
  events,
  category: 'user',
  row: profile,
  on: {
    UserRegistered: (_, { data }) => data,
    EmailChanged: (row, { data }) => row && { ...row, email: data.email },
    UserDeleted: () => null,
  },
  indexes: {
    byEmail: { key: 'email', caseless: true, unique: true },
    byCity: { key: 'city', sort: 'name', copy: ['name'] },
  },
});
