import type { PortableEvent } from 'indextable';

const STATUSES = ['placed', 'paid', 'shipped'];
const CITIES = 500;
const FIRST_ORDER_AT = Date.UTC(2026, 0, 1);

/** Whole numbers below a bound, the same for the same seed. */
export function seeded(seed: number): (below: number) => number {
  let state = seed * 2_654_435_761 + 1;
  return (below) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

/**
 * The standard mix: 10% register a user, 5% change an email, 25% place an order, and 60% change an order that is picked
 * evenly from all earlier ones. `tag` keeps the ids of several mixes apart.
 */
export function* standardMix(count: number, seed = 1, tag = ''): Generator<PortableEvent> {
  const pick = seeded(seed);
  let [users, orders] = [0, 0];
  for (let at = 0; at < count; at++) {
    const roll = pick(100);
    const email = `Person.${pick(1e9).toString(36)}.${tag}${at}@example.com`;
    if (roll < 10 || users === 0) {
      const data = { email, name: `Person ${pick(1e6)}`, city: `City ${pick(CITIES)}` };
      yield { stream: `user-${tag}u${users++}`, type: 'UserRegistered', data };
    } else if (roll < 15) {
      yield { stream: `user-${tag}u${pick(users)}`, type: 'EmailChanged', data: { email } };
    } else if (roll < 40 || orders === 0) {
      const placedAt = new Date(FIRST_ORDER_AT + at * 1_000).toISOString();
      const data = { customerId: `${tag}u${pick(users)}`, total: pick(50_000) / 100, placedAt };
      yield { stream: `order-${tag}o${orders++}`, type: 'OrderPlaced', data };
    } else {
      const data = { status: STATUSES[pick(STATUSES.length)], total: pick(50_000) / 100 };
      yield { stream: `order-${tag}o${pick(orders)}`, type: 'OrderChanged', data };
    }
  }
}

const COMMANDS = {
  UserRegistered: 'RegisterUser',
  EmailChanged: 'ChangeEmail',
  OrderPlaced: 'PlaceOrder',
  OrderChanged: 'ChangeOrder',
};

/** The shop's command that gives an event of the mix. */
export function commandFor({ stream, type, data }: PortableEvent): [name: string, input: object] {
  const [category, id] = stream.split('-');
  return [COMMANDS[type], { [`${category}Id`]: id, ...(data as object) }];
}
