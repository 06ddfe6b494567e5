import { withApp } from '../../support/trial.js';
import type { Time } from '../stopwatch.js';
import market from './indextable.config.js';
import { orders } from './projections.js';
import { withMarket } from './running.js';
import { timeAddedIndex, timeDrops, timeOnDemand } from './time-deploys.js';
import { timeErasure } from './time-erasure.js';
import { timeHistory } from './time-history.js';
import { timeHandler, timeJoins, timeLookups, timeTotals } from './time-queries.js';
import { timeReactions } from './time-reactions.js';
import { DISPUTED_ORDER, yearOfTrade } from './trade.js';

/** Paths, joins, totals, history, reactions, erasure and deploys. What only reads goes first, as the rest adds events. */
export async function timeMarket(store: string, size: number, time: Time): Promise<void> {
  await withApp(market, { store, workers: false }, async (app) => {
    await time('import', async () => (await app.import(yearOfTrade(size))).count);
    await time('rebuild, with two joins and three totals', async () => {
      await app.rebuild(orders);
      return app.query(orders).get(DISPUTED_ORDER);
    });
  });
  await withMarket(store, async (running) => {
    await timeLookups(running, time);
    await timeTotals(running, time);
    await timeHistory(running, time);
    await timeJoins(running, time);
    await timeHandler(running, time);
    await timeReactions(running, size, time);
    await timeErasure(running, size, time);
  });
  await timeOnDemand(store, size, time);
  await timeDrops(store, time);
  await timeAddedIndex(store, time);
}
