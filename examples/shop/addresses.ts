import { defineAggregate, defineEvents, defineProjection } from 'indextable';
import { z } from 'zod';

const address = z.object({ country: z.string() });
const events = defineEvents({ AddressSet: address });

/** Where a user is billed. It has the user's id. */
export const billingAddress = defineAggregate({
  name: 'address',
  events,
  state: address,
  on: { AddressSet: (_, { data }) => data },
}).command('SetAddress', {
  input: address.extend({ userId: z.string() }),
  id: (input) => input.userId,
  decide: (state, { country }) => (state?.country === country ? [] : [{ type: 'AddressSet', data: { country } }]),
});

export const addresses = defineProjection({
  name: 'addresses',
  version: 1,
  events,
  category: 'address',
  row: address,
  on: { AddressSet: (_, { data }) => data },
});
