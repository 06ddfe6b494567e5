import { createTestApp } from 'indextable/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { fillShop } from '../../examples/shop/fill-shop.js';
import type { Mailer } from '../../examples/shop/mailer.js';
import { orders } from '../../examples/shop/orders.js';
import { sampleData } from '../../examples/shop/sample-data.js';
import { stock } from '../../examples/shop/stock.js';
import shop from '../../examples/shop/whole-shop.config.js';

const DAY = 24 * 3_600_000;

async function openShop() {
  const send = vi.fn<Mailer['send']>();
  const app = await createTestApp(shop, { now: new Date('2026-03-01T09:00:00Z'), services: { mail: { send } } });
  onTestFinished(() => app.close());
  await app.dispatch('RegisterUser', { userId: 'ada', email: 'ada@shop.example.com', name: 'Ada', city: 'London' });
  return {
    app,
    send,
    async place(orderId: string, ...productIds: string[]) {
      for (const productId of productIds) await app.dispatch('AddToBasket', { orderId, productId });
      await app.dispatch('PlaceOrder', { orderId, customerId: 'ada', total: 5 });
    },
    pay: (orderId: string, total = 5) => app.dispatch('ChangeOrder', { orderId, status: 'paid', total }),
    orderOf: async (orderId: string) => (await app.query(orders).get(orderId))?.row,
    leftOf: async (productId: string) => (await app.load(stock, productId)).state?.left,
  };
}

test('an order that stays unpaid is cancelled after exactly 24 hours, and a paid one is not', async () => {
  const { app, place, pay, orderOf } = await openShop();
  await place('unpaid');
  await place('paid');
  await app.dispatch('ChangeOrder', { orderId: 'unpaid', status: 'placed', total: 7 });

  await app.advance(DAY - 1);
  expect(await orderOf('unpaid')).toMatchObject({ status: 'placed' });

  await pay('paid');
  await app.advance(1);
  expect(await orderOf('unpaid')).toMatchObject({ status: 'cancelled', total: 7 });
  expect(await orderOf('paid')).toMatchObject({ status: 'paid' });
  expect((await app.status()).reactions).toMatchObject([{ parked: 0, nextTimerAt: null }]);
});

test("paying reserves the order's basket and mails its customer, once however the order then changes", async () => {
  const { app, send, place, pay, leftOf } = await openShop();
  await app.dispatch('AddStock', { productId: 'cup', quantity: 5 });
  await place('o1', 'cup', 'cup');
  await app.dispatch('ChangeOrder', { orderId: 'o1', status: 'placed', total: 6 });
  await app.settle();
  expect(await leftOf('cup')).toBe(5);
  expect(send).not.toHaveBeenCalled();

  await pay('o1', 6);
  await pay('o1', 4);
  await app.settle();
  expect(await leftOf('cup')).toBe(3);
  expect(send.mock.calls.map(([mail]) => mail)).toEqual([
    { to: 'ada@shop.example.com', text: 'Thank you for paying for order o1.' },
  ]);
});

test('a mail that fails is sent again with the same key and text, and nothing more is reserved', async () => {
  const { app, send, place, pay, leftOf } = await openShop();
  send.mockImplementationOnce(async () => {
    await app.dispatch('AddStock', { productId: 'jug', quantity: 1 });
    throw new Error('The mail server is down');
  });
  await app.dispatch('AddStock', { productId: 'cup', quantity: 5 });
  await place('o1', 'jug', 'cup');
  await pay('o1');
  await app.settle();

  const [first, ...later] = send.mock.calls.map(([{ text }, { idempotencyKey }]) => ({ text, idempotencyKey }));
  expect(first).toEqual({
    text: 'Thank you for paying for order o1. Product jug is out of stock.',
    idempotencyKey: expect.any(String),
  });
  expect(later).toEqual([first]);
  expect([await leftOf('jug'), await leftOf('cup')]).toEqual([1, 4]);
});

test('orders that are loaded or imported send no mail, and are not cancelled', async () => {
  const { app, send, orderOf } = await openShop();
  const { users, orders } = sampleData();
  await fillShop(app, { users: users.slice(0, 1), addresses: [], orders: orders.slice(0, 1), products: [] });
  const placed = { type: 'OrderPlaced', data: { customerId: 'ada', total: 5, placedAt: '2020-01-01' } };
  await app.import([
    { stream: 'order-unpaid', ...placed },
    { stream: 'order-paid', ...placed },
    { stream: 'order-paid', type: 'OrderChanged', data: { status: 'paid', total: 5 } },
  ]);

  await app.advance(2 * DAY);
  expect(send).not.toHaveBeenCalled();
  expect([await orderOf('o1'), await orderOf('unpaid')]).toMatchObject([{ status: 'placed' }, { status: 'placed' }]);
});
