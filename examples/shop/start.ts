// `npm start`: the shop with sample data, served with its console.
import { createApp } from 'indextable';
import { serve } from 'indextable/http';
import { fillShop } from './fill-shop.js';
import config, { services } from './whole-shop.config.js';
import { sampleData } from './sample-data.js';

const { INDEXTABLE_STORE: store, INDEXTABLE_LOG: log, INDEXTABLE_PORT: port } = process.env;
const stopping = new Promise((stop) => process.on('SIGINT', stop).on('SIGTERM', stop));

const app = await createApp(config, { store: store || undefined, log: log || undefined, services });
try {
  const data = sampleData();
  await fillShop(app, data);
  const server = await serve(app, { port: Number(port || 3000), admin: true });
  const curl = (command: string, input: object): string =>
    `curl ${server.url}/commands/${command} -H 'content-type: application/json' -d '${JSON.stringify(input)}'`;
  console.log(`The shop has ${data.users.length} sample users, ${data.orders.length} orders and ${data.products.length} products.
Its console is at ${server.url}. Ctrl-C stops it.

Look something up:
  curl '${server.url}/projections/users/indexes/byEmail?key=BO@example.com'
  curl '${server.url}/projections/users/indexes/byCity?key=London&limit=5'
  curl '${server.url}/projections/orders/indexes/byCustomer?key=u1&order=desc'
  npx indextable query users byCity London --config examples/shop/whole-shop.config.ts

Japan's newest orders, a seller's cheapest wares, a search by prefix, Japan's revenue and the best customers:
  curl '${server.url}/projections/sales/indexes/byCountry?key=Japan&order=desc&limit=3'
  curl '${server.url}/projections/products/indexes/bySeller?key=warehouse&limit=3'
  curl '${server.url}/projections/products/indexes/byWord?prefix=tea&distinct=true'
  curl '${server.url}/projections/sales/totals/revenue?key=Japan'
  curl '${server.url}/projections/sales/totals/spending/top?by=total&limit=3'

Change Ada's email, and find her by it:
  ${curl('ChangeEmail', { userId: 'u1', email: 'ada@new.example.com' })}
  curl '${server.url}/projections/users/indexes/byEmail?key=ada@new.example.com&waitFor=latest'

Order a bowl and pay for it, and Ada's mail shows here. An order that stays unpaid is cancelled after a day:
  ${curl('AddStock', { productId: 'p1', quantity: 5 })}
  ${curl('AddToBasket', { orderId: 'new', productId: 'p1' })}
  ${curl('PlaceOrder', { orderId: 'new', customerId: 'u1', total: 4.5 })}
  ${curl('ChangeOrder', { orderId: 'new', status: 'paid', total: 4.5 })}`);
  await stopping;
  await server.close();
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
} finally {
  await app.close();
}
