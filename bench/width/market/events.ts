import { defineEvents } from 'indextable';
import { z } from 'zod';

export const Customer = z.object({ email: z.string(), name: z.string(), city: z.string() });
export const Product = z.object({ title: z.string(), category: z.string() });
export const Order = z.object({
  customerId: z.string(),
  address: z.object({ street: z.string(), zip: z.string() }),
  lines: z.array(z.object({ productId: z.string(), sellerId: z.string(), cents: z.int() })),
});

export const events = defineEvents({
  CustomerJoined: Customer,
  CustomerMoved: Customer.pick({ city: true }),
  ProductListed: Product,
  ProductMoved: Product.pick({ category: true }),
  OrderPlaced: Order,
  OrderPaid: z.object({}),
  OrderShipped: z.object({ carrier: z.string() }),
  OrderCancelled: z.object({}),
  OrderReturned: z.object({}),
  OrderNoted: z.object({ note: z.string() }),
  ReminderWanted: z.object({ at: z.iso.datetime() }),
});
