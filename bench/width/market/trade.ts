import type { PortableEvent } from 'indextable';
import type { z } from 'zod';
import { seeded } from '../../support/mix.js';
import type { Order } from './events.js';

const [PRODUCTS, SELLERS, CATEGORIES, CITIES, ZIPS] = [80, 30, 10, 50, 200];
const [YEAR_START, YEAR_MS] = [Date.UTC(2025, 0, 1), 365 * 86_400_000];

export const MIDYEAR = new Date(YEAR_START + YEAR_MS / 2);
export const [BEST_CUSTOMER, BEST_PRODUCT, BEST_SELLER] = ['c0', 'p0', 's0'];
/** Every hundredth event is a note on this order. */
export const DISPUTED_ORDER = 'o0';

export const customersIn = (size: number): number => size / 20;

type Pick = (below: number) => number;

/** As in Zipf's law: the first is picked most, and the tenth about a tenth as often. */
const skewed = (pick: Pick, below: number): number => Math.floor((below + 1) ** (pick(1e9) / 1e9)) - 1;

/** One to four lines. Popular customers and products have most orders. */
export function someOrder(pick: Pick, customers: number): z.infer<typeof Order> {
  const products = Array.from({ length: 1 + pick(4) }, () => skewed(pick, PRODUCTS));
  return {
    customerId: `c${skewed(pick, customers)}`,
    address: { street: `${pick(200)} Street ${pick(5_000)}`, zip: String(skewed(pick, ZIPS)).padStart(5, '0') },
    lines: products.map((at) => ({ productId: `p${at}`, sellerId: `s${at % SELLERS}`, cents: 99 + pick(20_000) })),
  };
}

/** A year of a marketplace in `size` events, the same each time. */
export function* yearOfTrade(size: number): Generator<PortableEvent> {
  let at = 0;
  for (const event of endlessTrade(customersIn(size))) {
    if (at === size) return;
    yield { ...event, recordedAt: new Date(YEAR_START + Math.floor((YEAR_MS * at++) / size)) };
  }
}

function* endlessTrade(customers: number): Generator<PortableEvent> {
  const pick = seeded(7);
  const city = () => `City ${skewed(pick, CITIES)}`;
  for (let at = 0; at < PRODUCTS; at++) {
    const data = { title: `Product ${at}`, category: `Category ${at % CATEGORIES}` };
    yield { stream: `product-p${at}`, type: 'ProductListed', data };
  }
  for (let at = 0; at < customers; at++) {
    const data = { email: `customer.${at}@example.com`, name: `Customer ${at}`, city: city() };
    yield { stream: `customer-c${at}`, type: 'CustomerJoined', data };
  }
  const [unpaid, unshipped]: [string[], string[]] = [[], []];
  const takeFrom = (waiting: string[]) => waiting.splice(pick(waiting.length), 1)[0]!;
  for (let [at, orders] = [0, 0]; ; at++) {
    const roll = pick(100);
    if (at % 100 === 99) {
      yield { stream: `order-${DISPUTED_ORDER}`, type: 'OrderNoted', data: { note: `Note ${at}` } };
    } else if (roll < 2) {
      yield { stream: `customer-c${pick(customers)}`, type: 'CustomerMoved', data: { city: city() } };
    } else if (unshipped.length > 20) {
      yield { stream: takeFrom(unshipped), type: 'OrderShipped', data: { carrier: roll < 22 ? 'courier' : 'post' } };
    } else if (unpaid.length > 20) {
      const [stream, isPaid] = [takeFrom(unpaid), roll >= 12];
      if (isPaid) unshipped.push(stream);
      yield { stream, type: isPaid ? 'OrderPaid' : 'OrderCancelled', data: {} };
    } else {
      const stream = `order-o${orders++}`;
      unpaid.push(stream);
      yield { stream, type: 'OrderPlaced', data: someOrder(pick, customers) };
    }
  }
}
