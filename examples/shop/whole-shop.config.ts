import { defineApp } from 'indextable';
import { addresses, billingAddress } from './addresses.js';
import { basket } from './baskets.js';
import { expiringOrder, fulfilment } from './fulfilment.js';
import { printingMailer } from './mailer.js';
import { orders } from './orders.js';
import { product, products } from './products.js';
import { sales } from './sales.js';
import { stock } from './stock.js';
import { user, users } from './users.js';

/** The CLI hands these to the app. */
export const services = { mail: printingMailer };

/** The users and orders of indextable.config.ts, with a catalogue, sales figures and fulfilment. */
export default defineApp({
  aggregates: [user, expiringOrder, billingAddress, product, basket, stock],
  projections: [users, orders, addresses, sales, products],
  reactions: [fulfilment],
});
