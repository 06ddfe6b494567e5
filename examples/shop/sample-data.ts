import type { ShopData } from './fill-shop.js';

const NAMES = ['Ada', 'Bo', 'Chen', 'Dara', 'Eli', 'Femi', 'Gita', 'Hana', 'Ivo', 'Zoë'];
const CITIES = [
  'London',
  'Lagos',
  'São Paulo',
  'Osaka',
  'Zürich',
  'Toronto',
  'Mumbai',
  'Kraków',
  'Lima',
  'Perth',
  'Cairo',
  'Oslo',
  'Hanoi',
];
const USERS = 200;
const ORDERS = 1_000;
const HOUR_MS = 3_600_000;

/** Made-up users and orders, the same every time. User `u1` is Ada, of London. */
export function sampleData(): ShopData {
  const users = Array.from({ length: USERS }, (_, at) => {
    const round = Math.floor(at / NAMES.length);
    const name = `${NAMES[at % NAMES.length]}${round > 0 ? ` ${round + 1}` : ''}`;
    const email = `${name.normalize('NFD').replace(/\W/g, '').toLowerCase()}@example.com`;
    return { userId: `u${at + 1}`, email, name, city: CITIES[at % CITIES.length] as string };
  });
  const orders = Array.from({ length: ORDERS }, (_, at) => ({
    orderId: `o${at + 1}`,
    customerId: `u${((at * 37) % USERS) + 1}`,
    total: (500 + ((at * 7_919) % 20_000)) / 100,
    placedAt: new Date(Date.UTC(2026, 0, 1) + at * 7 * HOUR_MS),
  }));
  return { users, orders };
}
