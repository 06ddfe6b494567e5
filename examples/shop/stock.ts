import { defineAggregate, defineEvents, reject } from 'indextable';
import { z } from 'zod';

const productId = z.string();
const delivery = z.object({ quantity: z.int().positive() });
const reservation = z.object({ orderId: z.string() });

/** How many of a product the shop itself has left. It has the product's id. */
export const stock = defineAggregate({
  name: 'stock',
  events: defineEvents({ StockAdded: delivery, StockReserved: reservation }),
  state: z.object({ left: z.int() }),
  on: {
    StockAdded: (state, { data }) => ({ left: (state?.left ?? 0) + data.quantity }),
    StockReserved: (state) => state && { left: state.left - 1 },
  },
})
  .command('AddStock', {
    input: delivery.extend({ productId }),
    id: (input) => input.productId,
    decide: (_, { quantity }) => [{ type: 'StockAdded', data: { quantity } }],
  })
  .command('Reserve', {
    input: reservation.extend({ productId }),
    id: (input) => input.productId,
    decide: (state, { orderId }) =>
      state?.left ? [{ type: 'StockReserved', data: { orderId } }] : reject('out of stock'),
  });
