import { countOf, FEW, MANY, type Time } from '../stopwatch.js';
import { order } from './aggregates.js';
import { orders } from './projections.js';
import type { Market } from './running.js';
import { DISPUTED_ORDER, MIDYEAR } from './trade.js';

type Loaded = { state: { notes: number } | null };

const notesIn = ({ state }: Loaded): number => state?.notes ?? 0;

/** A short stream has two or three events at either size. The long one has a hundredth of the log. */
export async function timeHistory({ app, http, cli }: Market, time: Time): Promise<void> {
  const [short, long, asOf] = ['o7', DISPUTED_ORDER, MIDYEAR.toISOString()];
  const table = app.query(orders);
  const quick = {
    'history of a row, short stream': () => countOf(table.history(short)),
    'read, short stream': () => countOf(app.read(order, short)),
    'load with asOf, short stream': async () => (await app.load(order, short, { asOf: MIDYEAR })).state,
    'HTTP: history, a page of the long stream': () => http.post('/projections/orders/history', { id: long }),
    'HTTP: read, a page of the long stream': () => http.post('/events/stream', { stream: `order-${long}` }),
    'HTTP: readAll, a page': () => http.post('/events', {}),
  };
  for (const [feature, work] of Object.entries(quick)) await time(feature, work, MANY);

  const slow = {
    'history of a row, long stream': () => countOf(table.history(long)),
    'read, long stream': () => countOf(app.read(order, long)),
    'load with asOf, long stream': () => app.load(order, long, { asOf: MIDYEAR }).then(notesIn),
    readAll: () => countOf(app.readAll()),
    'readAll, one type in a hundred': () => countOf(app.readAll({ types: ['OrderNoted'] })),
    'HTTP: load with asOf, long stream': () =>
      http.post<Loaded>('/aggregates/order/state', { id: long, asOf }).then(notesIn),
  };
  for (const [feature, work] of Object.entries(slow)) await time(feature, work, FEW);

  await time('CLI: history of a row, long stream', () => cli.lines('history', 'orders', long));
  await time('CLI: read, long stream', () => cli.lines('events', `order-${long}`));
  await time('CLI: load with asOf, long stream', () =>
    cli.answer<Loaded>('state', 'order', long, '--as-of', asOf).then(notesIn),
  );
  await time('CLI: readAll', () => cli.lines('events'));
}
