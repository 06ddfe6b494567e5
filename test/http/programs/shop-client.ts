// The test compiles and runs this beside a `shop-api.ts` that it generates from /openapi.json.
import createClient from 'openapi-fetch';
import type { paths } from './shop-api.js';

const shop = createClient<paths>({ baseUrl: process.argv[2] });

const user = { userId: 'u/1', email: 'ada@example.com', name: 'Ada', city: 'London' };
await shop.POST('/commands/RegisterUser', { body: user, params: { header: { 'Idempotency-Key': 'k' } } });
const again = await shop.POST('/commands/RegisterUser', { body: user });
const order = { orderId: 'o1', customerId: 'u/1', total: 9.5, placedAt: '2024-05-31T09:30:00.000Z' };
const placed = await shop.POST('/commands/PlaceOrder', { body: order });

const wait = { waitFor: placed.data!.position, timeout: 60_000 };
const row = await shop.GET('/projections/users/rows/{id}', { params: { path: { id: 'u/1' }, query: wait } });
const city = await shop.GET('/projections/users/indexes/byCity', { params: { query: { key: ['London'], limit: 5 } } });
const orders = await shop.GET('/projections/orders/indexes/byCustomer', {
  params: { query: { key: ['u/1'], from: '2024-01-01', ...wait } },
});
const verified = await shop.POST('/projections/users/verify', { body: {} });
const status = await shop.GET('/status');

const answers: (string | boolean | undefined)[] = [
  again.error?.code,
  row.data?.row.email,
  city.data?.items[0]?.row.name,
  orders.data?.items[0]?.row.placedAt,
  verified.data?.ok,
  status.data?.projections[0]?.name,
];
console.log(JSON.stringify(answers));

export async function mistakes() {
  // @ts-expect-error The command needs an email.
  await shop.POST('/commands/ChangeEmail', { body: { userId: 'u1' } });
  // @ts-expect-error The index does not copy the email.
  return city.data?.items[0]?.row.email;
}
