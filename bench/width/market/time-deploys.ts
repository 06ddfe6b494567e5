import { defineApp, type App } from 'indextable';
import { withApp } from '../../support/trial.js';
import { cliClient } from '../clients.js';
import { FEW, MANY, type Time } from '../stopwatch.js';
import market from './indextable.config.js';
import { orders, ordersWith, reportNamed } from './projections.js';
import { idsLike, patiently, placeOrders, withMarket } from './running.js';
import { BEST_CUSTOMER, BEST_PRODUCT } from './trade.js';

const REPORTS = ['firstReport', 'secondReport', 'thirdReport'] as const;

/** No worker may run meanwhile. It leaves the reports for `timeDrops`. */
export async function timeOnDemand(store: string, size: number, time: Time): Promise<void> {
  const reports = REPORTS.map(reportNamed);
  const definition = defineApp({ aggregates: market.aggregates, projections: [orders, ...reports] });
  const onDemand = <Result>(work: (app: App) => Promise<Result>) =>
    withApp(definition, { store, workers: 'on-demand' }, work);
  const get = (app: App, id: string) => app.query(orders).get(id, patiently);

  await onDemand(async (app) => {
    const build = (call: number) => app.query(reports[call]!).index.byCustomer.list(BEST_CUSTOMER, patiently);
    await time('on demand: a query that builds its projection', build, reports.length);
    // Where builds are slow, fewer are timed, but each report is needed.
    for (const call of reports.keys()) await build(call);
    await time('on demand: a query with nothing new', () => get(app, 'o7'), MANY);
    const noteAndGet = async (call: number) => {
      const [id, note] = [`o${call}`, 'Asked after'];
      await app.dispatch('NoteOrder', { id, note });
      return (await get(app, id))?.row.note === note;
    };
    await time('on demand: a command, and a query that sees it', noteAndGet, MANY);
    const ids = idsLike('late', size / 100);
    await placeOrders(app, ids, size);
    await time('on demand: a query after a hundredth as many commands', () => get(app, ids.at(-1)!));
  });
  await time('on demand: start, query and close', () => onDemand((app) => get(app, 'o7')), FEW);
}

export async function timeDrops(store: string, time: Time): Promise<void> {
  const generationsOf = async (dropping: Promise<{ generations: number[] }>) => (await dropping).generations;
  // Side by side, as each spends five seconds in waiting for readers to notice.
  await withMarket(store, ({ app, http, cli }) =>
    Promise.all([
      time('drop a projection', () => generationsOf(app.drop(REPORTS[0]))),
      time('HTTP: drop a projection', () => generationsOf(http.post('/drop', { projection: REPORTS[1] }))),
      time('CLI: drop a projection', () => generationsOf(cli.answer('drop', REPORTS[2]))),
    ]),
  );
  await withApp({ ...market, reactions: [] }, { store, workers: false }, (app) =>
    time('drop a reaction, with its timers', async () => (await app.drop('fulfilment')).types),
  );
}

/** From the start of the release that has the index, until the index answers. */
export async function timeAddedIndex(store: string, time: Time): Promise<void> {
  const next = defineApp({ projections: [ordersWith({ added: { key: 'lines.productId' } })] });
  await withApp(defineApp({ projections: [orders] }), { store }, async (serving) => {
    await serving.query(orders).get('o7', patiently);
    await time('add an index to a serving projection', () =>
      withApp(next, { store }, (app) => app.query('orders').index.added!.list(BEST_PRODUCT, patiently)),
    );
  });
  const cli = cliClient(new URL('added-index.config.ts', import.meta.url), store);
  await time('CLI: query an added index', () => cli.answer('query', 'orders', 'addedByCli', BEST_PRODUCT));
}
