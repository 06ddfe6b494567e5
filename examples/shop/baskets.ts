import { defineAggregate, defineEvents, reject } from 'indextable';
import { z } from 'zod';

const orderId = z.string();
const item = z.object({ productId: z.string() });
const contents = z.object({ productIds: z.array(z.string()) });

export const basketEvents = defineEvents({ AddedToBasket: item, CheckedOut: contents });

/** What an order is for. It has the order's id. */
export const basket = defineAggregate({
  name: 'basket',
  events: basketEvents,
  state: contents.extend({ isCheckedOut: z.boolean() }),
  on: {
    AddedToBasket: (state, { data }) => ({
      productIds: [...(state?.productIds ?? []), data.productId],
      isCheckedOut: false,
    }),
    CheckedOut: (_, { data }) => ({ ...data, isCheckedOut: true }),
  },
})
  .command('AddToBasket', {
    input: item.extend({ orderId }),
    id: (input) => input.orderId,
    decide: (state, { productId }) =>
      state?.isCheckedOut ? reject('already checked out') : [{ type: 'AddedToBasket', data: { productId } }],
  })
  .command('CheckOut', {
    input: z.object({ orderId }),
    id: (input) => input.orderId,
    decide: (state) =>
      state?.isCheckedOut ? [] : [{ type: 'CheckedOut', data: { productIds: [...(state?.productIds ?? [])] } }],
  });
