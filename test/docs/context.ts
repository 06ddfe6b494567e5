// The names that a fragment in the manual may take for granted. Most are the example shop's. It is compiled, never run.

import type { FastifyInstance, FastifyRequest } from 'fastify';
import { createApp, defineApp, defineEvents, defineProjection, type Position } from 'indextable';
import type { MongoClient } from 'mongodb';
import { z } from 'zod';
import { events as shopEvents } from '../../examples/shop/events.js';
import { expiringOrder } from '../../examples/shop/fulfilment.js';
import { orders } from '../../examples/shop/orders.js';
import { user, users } from '../../examples/shop/users.js';

export { default as assert } from 'node:assert/strict';
export {
  createApp,
  defineAggregate,
  defineApp,
  defineEvents,
  defineProjection,
  defineReaction,
  IndexTableError,
  reject,
  versioned,
  type App,
  type DecideContext,
} from 'indextable';
export { z } from 'zod';
export { sales } from '../../examples/shop/sales.js';
export { stock } from '../../examples/shop/stock.js';
export { expiringOrder as order, orders, user, users };

const Product = z.object({ title: z.string(), category: z.string() });

export const events = defineEvents({
  ...shopEvents,
  OrderPaid: z.object({ productId: z.string() }),
  ProductListed: Product,
});
export const products = defineProjection({
  name: 'products',
  version: 1,
  events,
  category: 'product',
  row: Product,
  on: { ProductListed: (_, { data }) => data },
});
export const config = defineApp({ aggregates: [user, expiringOrder], projections: [users, orders] });
export const app = await createApp(config);

export interface Mailer {
  sendReceipt(orderId: string, options: { idempotencyKey: string; signal: AbortSignal }): Promise<void>;
}

export declare const mail: Mailer;
export declare const position: Position;
export declare const signal: AbortSignal;
export declare const requestId: string;
export declare const client: MongoClient;
export declare const fastify: FastifyInstance;
export declare function isBlocked(email: string): Promise<boolean>;
export declare function mayCall(request: FastifyRequest, operation: string | undefined): Promise<boolean>;
export declare function render(items: readonly unknown[]): void;
