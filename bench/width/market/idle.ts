import { ok } from 'node:assert/strict';
import { fillLog, idleCpuMs } from '../../support/trial.js';
import { fulfilment } from './reactions.js';
import { idsLike, placeOrders, untilLive, withMarket } from './running.js';
import { BEST_CUSTOMER, yearOfTrade } from './trade.js';

// Prints the CPU time of an idle minute in ms, with joins, totals, a unique rule, pending timers, parked events,
// a finished erasure and the HTTP server.

const [EVENTS, TIMERS] = [10_000, 1_000];
const store = process.argv[2]!;

await fillLog({ store }, yearOfTrade(EVENTS));
await withMarket(store, async ({ app, http }) => {
  await placeOrders(app, idsLike('new', TIMERS), EVENTS);
  await untilLive(app, fulfilment);
  await http.post('/erase', { streams: [`customer-${BEST_CUSTOMER}`] });
  const cpuMs = await idleCpuMs();
  const { ready, reactions, erasures } = await app.status();
  ok(ready && reactions[0]!.nextTimerAt && erasures?.length === 0, 'The idle app was not in working order');
  console.log(JSON.stringify(cpuMs));
});
