import { expect, it } from 'vitest';
import shop from '../../examples/shop/indextable.config.js';
import { orders } from '../../examples/shop/orders.js';
import { user, users } from '../../examples/shop/users.js';
import { FORMAT_VERSION } from '../../src/store/store.js';
import { collect, latest, openApp } from '../support/apps.js';
import { stores } from '../support/stores.js';
import { savedStores } from './saved-stores.js';

const formats = Array.from({ length: FORMAT_VERSION }, (_, at) => at + 1);
const cases = formats.flatMap((format) => stores.map((store) => ({ format, store })));

it.for(cases)('opens a saved $store.name store of format $format, whole', async ({ format, store }, { skip }) => {
  skip(!store.available);
  const target = store.fresh();
  await savedStores[store.name].restore(format, target);

  // With no workers, these answers can only come from the saved tables.
  const reader = await openApp(shop, { store: target, workers: false });
  const { byEmail, byCity } = reader.query(users).index;
  expect((await byEmail.get('ADA@new.example.com', latest))?.id).toBe('u1');
  expect((await byEmail.get('STRASSE@example.com'))?.id).toBe('an id with spaces');
  expect((await byCity.list('São Paulo')).items.map(({ row }) => row.name)).toEqual(['Ada', 'Nul\0']);
  expect((await reader.query(orders).index.byCustomer.list('u1', { from: new Date('2026-05-20') })).items).toEqual([
    { id: 'o140', row: { customerId: 'u1', status: 'placed', total: 140, placedAt: new Date('2026-05-20') } },
  ]);
  expect(await collect(reader.export())).toHaveLength(143);
  expect(await reader.load(user, 'u1')).toEqual({ state: { email: 'Ada@new.example.com' }, revision: 1 });
  expect((await collect(reader.read('user-u1')))[0]?.metadata).toEqual({ source: 'fixture' });

  const app = await openApp(shop, { store: target, repair: false });
  const ada = { userId: 'u1', email: 'ada@example.com', name: 'Ada', city: 'São Paulo' };
  expect(await app.dispatch('RegisterUser', ada, { idempotencyKey: 'first' })).toMatchObject({ revision: 0 });
  await expect(app.dispatch('ChangeEmail', { userId: 'u1', email: 'strasse@example.com' })).rejects.toMatchObject({
    code: 'duplicate-key',
  });
  await app.dispatch('ChangeOrder', { orderId: 'o1', status: 'paid', total: 1 });
  expect((await app.query(orders).get('o1', latest))?.row.status).toBe('paid');
  expect(await app.verify(users)).toMatchObject({ ok: true, rows: 2, entries: 4 });
  expect(await app.verify(orders)).toMatchObject({ ok: true, rows: 140, entries: 140 });
  expect((await app.status()).projections.map(({ generation }) => generation)).toEqual([1, 1]);
});
