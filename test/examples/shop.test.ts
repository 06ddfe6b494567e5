import { expect, test } from 'vitest';
import { fillShop } from '../../examples/shop/fill-shop.js';
import { products } from '../../examples/shop/products.js';
import { sales } from '../../examples/shop/sales.js';
import { sampleData } from '../../examples/shop/sample-data.js';
import shop from '../../examples/shop/whole-shop.config.js';
import { latest, openApp } from '../support/apps.js';

async function shopWithThreeOrders() {
  const app = await openApp(shop);
  await fillShop(app, {
    users: ['Ada', 'Bo'].map((name) => ({ userId: name, name, email: `${name}@example.com`, city: 'Lima' })),
    addresses: ['Ada', 'Bo'].map((userId) => ({ userId, country: 'Peru' })),
    orders: [
      { orderId: 'o1', customerId: 'Ada', total: 0.1, placedAt: new Date('2025-12-31T23:59:59Z') },
      { orderId: 'o2', customerId: 'Bo', total: 0.2, placedAt: new Date('2025-06-01') },
      { orderId: 'o3', customerId: 'Ada', total: 5, placedAt: new Date('2026-01-01') },
    ],
    products: [],
  });
  const { index, totals } = app.query(sales);
  const revenue = async () => (await totals.revenue.list([], latest)).items.map(({ key, sum }) => [...key, sum.total]);
  return { app, index, totals, revenue };
}

test("a customer's orders and revenue move with her", async () => {
  const { app, index, revenue } = await shopWithThreeOrders();
  expect(await revenue()).toEqual([
    ['Peru', 2025, 0.3],
    ['Peru', 2026, 5],
  ]);

  await app.dispatch('SetAddress', { userId: 'Ada', country: 'Japan' });
  await app.dispatch('ChangeEmail', { userId: 'Ada', email: 'ada@new.example.com' });
  const row = { customer: { name: 'Ada', email: 'ada@new.example.com' }, address: { country: 'Japan' } };
  expect((await index.byCountry.list('Japan', latest)).items).toMatchObject([
    { id: 'o1', row },
    { id: 'o3', row },
  ]);
  expect(await revenue()).toEqual([
    ['Japan', 2025, 0.1],
    ['Japan', 2026, 5],
    ['Peru', 2025, 0.2],
  ]);
});

test('a shipped order is no longer open, and a cancelled one no longer counts', async () => {
  const { app, index, totals, revenue } = await shopWithThreeOrders();
  const best = async () => (await totals.spending.top([], { by: 'total', ...latest })).items.map(({ key }) => key);
  expect(await best()).toEqual(['Ada', 'Bo']);

  await app.dispatch('ChangeOrder', { orderId: 'o1', status: 'paid', total: 0.1 });
  await app.dispatch('ChangeOrder', { orderId: 'o2', status: 'shipped', total: 0.2 });
  await app.dispatch('ChangeOrder', { orderId: 'o3', status: 'cancelled', total: 5 });
  expect((await index.openByCountry.ids('Peru', latest)).items).toEqual(['o1']);
  expect(await revenue()).toEqual([['Peru', 2025, 0.3]]);
  expect(await best()).toEqual(['Bo', 'Ada']);
});

test("products are found by their maker's country, and by a seller who has them, at that seller's price", async () => {
  const [app, data] = [await openApp(shop), sampleData()];
  await fillShop(app, { ...data, users: [], addresses: [], orders: [] });
  const { byOrigin, bySeller } = app.query(products).index;

  const fromPeru = data.products.filter(({ maker }) => maker.country === 'Peru').map(({ title }) => title);
  expect((await byOrigin.list('Peru', latest)).items.map(({ row }) => row.title)).toEqual(fromPeru.sort());

  const offered = data.products.flatMap(({ productId, offers }) =>
    offers.filter(({ seller }) => seller === 'warehouse').map((offer) => ({ productId, ...offer })),
  );
  const inStock = offered.filter(({ stock }) => stock > 0).sort((one, other) => one.price - other.price);
  expect(inStock.length).toBeLessThan(offered.length);
  expect((await bySeller.ids('warehouse')).items).toEqual(inStock.map(({ productId }) => productId));
});
