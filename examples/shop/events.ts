import { defineEvents } from 'indextable';
import { z } from 'zod';

export const profile = z.object({ email: z.string(), name: z.string(), city: z.string() });
export const orderStatus = z.enum(['placed', 'paid', 'shipped', 'cancelled']);

export const events = defineEvents({
  UserRegistered: profile,
  EmailChanged: z.object({ email: z.string() }),
  UserDeleted: z.object({}),
  OrderPlaced: z.object({ customerId: z.string(), total: z.number(), placedAt: z.coerce.date() }),
  OrderChanged: z.object({ status: orderStatus, total: z.number() }),
});
