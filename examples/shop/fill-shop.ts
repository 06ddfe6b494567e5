import type { App } from 'indextable';
import { sendAll } from '../loading.js';

export interface ShopData {
  readonly users: readonly { userId: string; email: string; name: string; city: string }[];
  readonly orders: readonly { orderId: string; customerId: string; total: number; placedAt: Date }[];
}

type Shop = App<{ RegisterUser: unknown; PlaceOrder: unknown }>;

/** Each command has an idempotency key, so running this again adds nothing. */
export async function fillShop(app: Shop, { users, orders }: ShopData): Promise<void> {
  await sendAll(users, (user) => app.dispatch('RegisterUser', user, { idempotencyKey: `load-user-${user.userId}` }));
  await sendAll(orders, (order) =>
    app.dispatch('PlaceOrder', order, { idempotencyKey: `load-order-${order.orderId}` }),
  );
}
