import type { App } from 'indextable';
import type { z } from 'zod';
import { sendAll } from '../loading.js';
import type { listing } from './products.js';

export interface ShopData {
  readonly users: readonly { userId: string; email: string; name: string; city: string }[];
  readonly addresses: readonly { userId: string; country: string }[];
  readonly orders: readonly { orderId: string; customerId: string; total: number; placedAt: Date }[];
  readonly products: readonly (z.output<typeof listing> & { productId: string })[];
}

type Shop = App<{ RegisterUser: unknown; SetAddress: unknown; PlaceOrder: unknown; ListProduct: unknown }>;

/**
 * Each command has an idempotency key, so running this again adds nothing. Unlike `import`, commands set reactions off,
 * so the orders are marked as history, which fulfilment leaves alone.
 */
export async function fillShop(app: Shop, { users, addresses, orders, products }: ShopData): Promise<void> {
  await sendAll(users, (user) => app.dispatch('RegisterUser', user, { idempotencyKey: `load-user-${user.userId}` }));
  await sendAll(addresses, (address) =>
    app.dispatch('SetAddress', address, { idempotencyKey: `load-address-${address.userId}` }),
  );
  await sendAll(orders, (order) =>
    app.dispatch('PlaceOrder', order, { idempotencyKey: `load-order-${order.orderId}`, metadata: { isHistory: true } }),
  );
  await sendAll(products, (product) =>
    app.dispatch('ListProduct', product, { idempotencyKey: `load-product-${product.productId}` }),
  );
}
