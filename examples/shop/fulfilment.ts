import { defineEvents, defineReaction, IndexTableError, reject } from 'indextable';
import { z } from 'zod';
import { basket, basketEvents } from './baskets.js';
import { events } from './events.js';
import type { Mailer } from './mailer.js';
import { order } from './orders.js';
import { sales } from './sales.js';
import { stock } from './stock.js';

const DAY_MS = 24 * 3_600_000;

/** The order with one more command. Paying removes no timer: the timer's command is rejected, which ends it. */
export const expiringOrder = order.command('CancelUnpaid', {
  input: z.object({ orderId: z.string() }),
  id: (input) => input.orderId,
  decide: (state) =>
    state?.status === 'placed'
      ? [{ type: 'OrderChanged', data: { status: 'cancelled', total: state.total } }]
      : reject('not waiting for payment'),
});

export const fulfilment = defineReaction({
  name: 'fulfilment',
  events: defineEvents({ ...events, ...basketEvents }),
  category: ['order', 'basket'],
  aggregates: [expiringOrder, basket, stock],
  services: (services: { mail: Mailer }) => services,
  on: {
    async OrderPlaced({ streamId: orderId, recordedAt, metadata }, { schedule }) {
      if (metadata.isHistory) return;
      await schedule('CancelUnpaid', { orderId }, { at: new Date(recordedAt.getTime() + DAY_MS) });
    },

    // A paid order may change again, but its basket is checked out only once.
    async OrderChanged({ streamId: orderId, data }, { dispatch }) {
      if (data.status === 'paid') await dispatch('CheckOut', { orderId });
    },

    // If the mail fails, all this runs again. Each `dispatch` then gives its first outcome, and reserves nothing more.
    async CheckedOut({ streamId: orderId, data, position }, { dispatch, query, services, key, signal }) {
      let text = `Thank you for paying for order ${orderId}.`;
      for (const productId of data.productIds) {
        try {
          await dispatch('Reserve', { productId, orderId });
        } catch (error) {
          if (!(error instanceof IndexTableError && error.code === 'rejected')) throw error;
          text += ` Product ${productId} is out of stock.`;
        }
      }
      const to = (await query(sales).get(orderId, { waitFor: position }))?.row.customer?.email;
      if (to) await services.mail.send({ to, text }, { idempotencyKey: key, signal });
    },
  },
});
