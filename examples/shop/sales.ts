import { defineProjection } from 'indextable';
import { addresses } from './addresses.js';
import { events } from './events.js';
import { orderRow } from './orders.js';
import { users } from './users.js';

/** The orders again, as the back office asks for them. No order's event names a country, and none has to. */
export const sales = defineProjection({
  name: 'sales',
  version: 1,
  events,
  category: 'order',
  row: orderRow,
  on: {
    OrderPlaced: (_, { data }) => ({ ...data, status: 'placed' }),
    OrderChanged: (row, { data }) => row && { ...row, ...data },
  },
  // A join follows the other row: when customers move, their orders and their revenue move with them.
  joins: {
    customer: { from: users, by: 'customerId', copy: ['name', 'email'] },
    address: { from: addresses, by: 'customerId', copy: ['country'] },
  },
  computed: {
    year: (sale) => sale.placedAt.getUTCFullYear(),
  },
  indexes: {
    byCountry: { key: 'address.country', sort: 'placedAt' },
    // An order leaves this index once it is shipped or cancelled.
    openByCountry: { key: 'address.country', sort: 'placedAt', where: { status: { in: ['placed', 'paid'] } } },
  },
  // Sums are exact in decimal, and no handler takes a cancelled order back out of them.
  totals: {
    revenue: { key: ['address.country', 'year'], sum: ['total'], where: { status: { not: 'cancelled' } } },
    spending: { key: 'customerId', sum: ['total'], where: { status: { not: 'cancelled' } } },
  },
});
