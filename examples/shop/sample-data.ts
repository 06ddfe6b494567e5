import type { ShopData } from './fill-shop.js';

const NAMES = ['Ada', 'Bo', 'Chen', 'Dara', 'Eli', 'Femi', 'Gita', 'Hana', 'Ivo', 'Zoë'];
const PLACES = [
  { city: 'London', country: 'United Kingdom' },
  { city: 'Lagos', country: 'Nigeria' },
  { city: 'São Paulo', country: 'Brazil' },
  { city: 'Osaka', country: 'Japan' },
  { city: 'Zürich', country: 'Switzerland' },
  { city: 'Toronto', country: 'Canada' },
  { city: 'Mumbai', country: 'India' },
  { city: 'Kraków', country: 'Poland' },
  { city: 'Lima', country: 'Peru' },
  { city: 'Perth', country: 'Australia' },
  { city: 'Cairo', country: 'Egypt' },
  { city: 'Oslo', country: 'Norway' },
  { city: 'Hanoi', country: 'Vietnam' },
];
const COLOURS = ['Blue', 'Crème', 'Green', 'Red', 'Teal'];
const WARES = ['Bowl', 'Coffee Cup', 'Milk Jug', 'Plate', 'Tea Cup', 'Teapot'];
const MAKERS = [
  { name: 'Hill Kiln', country: 'Japan' },
  { name: 'River Clay', country: 'Peru' },
  { name: 'Old Mill', country: 'Poland' },
  { name: 'Fjord Glaze', country: 'Norway' },
];
const SELLERS = ['corner-shop', 'market-stall', 'warehouse'];
const USERS = 200;
const ORDERS = 1_000;
const HOUR_MS = 3_600_000;

const inTurn = <Item>(items: readonly Item[], at: number): Item => items[at % items.length] as Item;

/** Made-up users, orders and products, the same every time. User `u1` is Ada, of London. */
export function sampleData(): ShopData {
  const users = Array.from({ length: USERS }, (_, at) => {
    const round = Math.floor(at / NAMES.length);
    const name = `${inTurn(NAMES, at)}${round > 0 ? ` ${round + 1}` : ''}`;
    const email = `${name.normalize('NFD').replace(/\W/g, '').toLowerCase()}@example.com`;
    return { userId: `u${at + 1}`, email, name, city: inTurn(PLACES, at).city };
  });
  const addresses = users.map(({ userId }, at) => ({ userId, country: inTurn(PLACES, at).country }));
  const orders = Array.from({ length: ORDERS }, (_, at) => ({
    orderId: `o${at + 1}`,
    customerId: `u${((at * 37) % USERS) + 1}`,
    total: (500 + ((at * 7_919) % 20_000)) / 100,
    placedAt: new Date(Date.UTC(2026, 0, 1) + at * 7 * HOUR_MS),
  }));
  const titles = COLOURS.flatMap((colour) => WARES.map((ware) => `${colour} ${ware}`));
  const products = titles.map((title, at) => ({
    productId: `p${at + 1}`,
    title,
    maker: inTurn(MAKERS, at),
    offers: [0, 1].map((offer) => ({
      seller: inTurn(SELLERS, at + offer),
      price: (450 + ((at * 731 + offer * 1_150) % 3_000)) / 100,
      stock: (at + offer * 2) % 5,
    })),
  }));
  return { users, addresses, orders, products };
}
