import { defineApp } from 'indextable';
import { addresses, billingAddress } from './addresses.js';
import { order, orders } from './orders.js';
import { product, products } from './products.js';
import { sales } from './sales.js';
import { user, users } from './users.js';

/** The users and orders of indextable.config.ts, with a catalogue and sales figures. */
export default defineApp({
  aggregates: [user, order, billingAddress, product],
  projections: [users, orders, addresses, sales, products],
});
