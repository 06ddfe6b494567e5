import { defineApp, defineProjection, type AppDefinition, type Projection } from 'indextable';
import { orders } from '../../examples/shop/orders.js';
import { users } from '../../examples/shop/users.js';

/** A projection of the shop, with other indexes or options. */
export function variantOf(
  { name, version, events, categories, row, handlers }: Projection,
  options: object,
): Projection {
  const on = Object.fromEntries([...handlers].map(([type, { source }]) => [type, source]));
  return defineProjection({ name, version, events, category: categories, row, on, ...options } as never);
}

export const byEmail = { key: 'email', caseless: true, unique: true };

/** The shop's real schemas and handlers, with keys-only indexes. */
export const standardTables: AppDefinition = defineApp({
  projections: [
    variantOf(users, { indexes: { byEmail, byCity: { key: 'city' } } }),
    variantOf(orders, { indexes: { byCustomer: { key: 'customerId' } } }),
  ],
});

export const customerJoin = { customer: { from: users, by: 'customerId', copy: ['name', 'city'] } };

/** The same with a join, and with totals over few groups and over many. */
export const joinedTables: AppDefinition = defineApp({
  projections: [
    standardTables.projections[0]!,
    variantOf(orders, {
      joins: customerJoin,
      indexes: { byCustomer: { key: 'customerId' } },
      totals: { perCity: { key: 'customer.city', sum: ['total'] }, perCustomer: { key: 'customerId', sum: ['total'] } },
    }),
  ],
});
