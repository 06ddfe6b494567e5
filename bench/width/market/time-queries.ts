import { createHandler } from 'indextable/fetch';
import { caughtUp } from '../../support/trial.js';
import { httpClient } from '../clients.js';
import { countOf, FEW, MANY, type Time } from '../stopwatch.js';
import { orders } from './projections.js';
import { patiently, type Market } from './running.js';
import { BEST_CUSTOMER, BEST_PRODUCT, BEST_SELLER, DISPUTED_ORDER } from './trade.js';

const [INDEXES, TOTALS] = ['/projections/orders/indexes', '/projections/orders/totals'];
const [CITY, ZIP, MONTH] = ['City 0', '00000', '2025-07'];

export async function timeLookups({ app, http, cli }: Market, time: Time): Promise<void> {
  const { byZip, bySeller } = app.query(orders).index;
  // About a third of the orders pass.
  const where = { status: { in: ['paid', 'shipped'] }, 'address.zip': { to: '00006' } };
  const json = JSON.stringify(where);
  const quick = {
    'list 100 by a nested path': () => byZip.list(ZIP),
    'list 100 by a path through an array': () => bySeller.list(BEST_SELLER),
    'list 100 with where': () => bySeller.list(BEST_SELLER, { where }),
    'list 100 with distinct': () => bySeller.list([], { prefix: 's', distinct: true }),
    'HTTP: list 100 by a path': () => http.get(`${INDEXES}/byZip`, { key: ZIP }),
    'HTTP: list 100 with where': () => http.get(`${INDEXES}/bySeller`, { key: BEST_SELLER, where: json }),
    'HTTP: list 100 with distinct': () => http.get(`${INDEXES}/bySeller`, { prefix: 's', distinct: 'true' }),
  };
  for (const [feature, work] of Object.entries(quick)) await time(feature, work, MANY);
  await time("count the best seller's orders with where", () => bySeller.count(BEST_SELLER, { where }), FEW);
  await time('iterate an index with distinct', () => countOf(bySeller.iterate([], { distinct: true })));
  await time('CLI: list 100 by a path, with where and distinct', () =>
    cli.answer('query', 'orders', 'bySeller', '--prefix', 's', '--where', json, '--distinct'),
  );
}

export async function timeTotals({ app, http, cli }: Market, time: Time): Promise<void> {
  const { revenue, perCustomer } = app.query(orders).totals;
  const by = 'lines.cents';
  const quick = {
    'totals: get': () => revenue.get([MONTH, BEST_SELLER]),
    'totals: list 100': () => perCustomer.list([]),
    "totals: top 10 of a month's sellers": () => revenue.top(MONTH, { by }),
    'HTTP: totals: get': () => http.get(`${TOTALS}/perCustomer/get`, { key: BEST_CUSTOMER }),
    'HTTP: totals: list 100': () => http.get(`${TOTALS}/perCustomer`),
    "HTTP: totals: top 10 of a month's sellers": () => http.get(`${TOTALS}/revenue/top`, { key: MONTH, by }),
  };
  for (const [feature, work] of Object.entries(quick)) await time(feature, work, MANY);
  await time('totals: top 10 of all customers', () => perCustomer.top([], { by }), FEW);
  const query = (...args: string[]) => cli.answer('query', 'orders', 'perCustomer', ...args);
  await time('CLI: totals: get', () => query(BEST_CUSTOMER, '--get'));
  await time('CLI: totals: list 100', () => query());
  await time('CLI: totals: top 10 of all customers', () => query('--top', by));
}

export async function timeJoins({ app, http, cli }: Market, time: Time): Promise<void> {
  const table = app.query(orders);
  await time('join: get a row', async () => (await table.get(DISPUTED_ORDER))?.row.customer, MANY);
  await time('join: list 100 by a joined field', () => table.index.byCity.list(CITY), MANY);
  await time('HTTP: join: list 100 by a joined field', () => http.get(`${INDEXES}/byCity`, { key: CITY }), MANY);
  await time('CLI: join: list 100 by a joined field', () => cli.answer('query', 'orders', 'byCity', CITY));

  await time('join: a change that reaches a third of the rows', async () => {
    // The category is new, so its count is the number of rows that the change has reached.
    await app.dispatch('MoveProduct', { id: BEST_PRODUCT, category: 'Offers' });
    return (await table.totals.perCategory.get('Offers', patiently))?.count;
  });
}

export async function timeHandler({ app }: Market, time: Time): Promise<void> {
  const handle = createHandler(app, { prefix: '/api', authorize: () => ({ user: BEST_CUSTOMER }) });
  const { get, post } = httpClient('http://localhost/api', handle);
  await time('createHandler: list 100', () => get(`${INDEXES}/byZip`, { key: ZIP }), MANY);
  await time('createHandler: a command', (call) => post('/commands/NoteOrder', { id: `o${call}`, note: 'Seen' }), MANY);
  await caughtUp(app);
}
