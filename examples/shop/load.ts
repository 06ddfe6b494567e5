import { runLoader } from '../loading.js';
import { fillShop } from './fill-shop.js';
import config from './whole-shop.config.js';
import { readChinook } from './read-chinook.js';

await runLoader(config, async (app) => {
  const [customers, invoices] = process.argv.slice(2);
  if (!customers) throw new Error('Usage: npx tsx examples/shop/load.ts <Customer.csv> [Invoice.csv]');
  const data = await readChinook(customers, invoices);
  await fillShop(app, data);
  return `Loaded ${data.users.length} users and ${data.orders.length} orders.`;
});
