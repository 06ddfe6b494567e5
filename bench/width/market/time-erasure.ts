import type { Amended } from 'indextable';
import { FEW, type Time } from '../stopwatch.js';
import type { Market } from './running.js';
import { BEST_CUSTOMER, customersIn } from './trade.js';

const NO_STREET = { OrderPlaced: { 'address.street': '' } };

const eventsIn = ({ streams }: Amended): number => streams.reduce((sum, { events }) => sum + events, 0);

export async function timeErasure({ app, http, cli }: Market, size: number, time: Time): Promise<void> {
  // Each call takes a stream that no other has. The last customers have few orders, at either size.
  let [customers, orders] = [customersIn(size), 0];
  const nextCustomer = () => `customer-c${--customers}`;
  const nextOrder = () => `order-o${++orders}`;
  const timeAmending = (feature: string, amend: () => Promise<Amended>, calls?: number) =>
    time(feature, () => amend().then(eventsIn), calls);

  await timeAmending('erase a customer with few orders', () => app.erase(nextCustomer()), FEW);
  await timeAmending('erase the customer with most orders', () => app.erase(`customer-${BEST_CUSTOMER}`));
  await timeAmending('erase a tenth of the customers', () =>
    app.erase(Array.from({ length: customersIn(size) / 10 }, nextCustomer)),
  );
  await timeAmending('redact an order', () => app.redact(nextOrder(), NO_STREET), FEW);
  await timeAmending('HTTP: erase a customer', () => http.post('/erase', { streams: [nextCustomer()] }), FEW);
  await timeAmending(
    'HTTP: redact an order',
    () => http.post('/redact', { stream: nextOrder(), changes: NO_STREET }),
    FEW,
  );
  await timeAmending('CLI: erase a customer', () => cli.answer('erase', nextCustomer(), '--yes'));
  await timeAmending('CLI: redact an order', () =>
    cli.answer('redact', nextOrder(), JSON.stringify(NO_STREET), '--yes'),
  );
}
