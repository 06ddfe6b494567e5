import { equal } from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import type { App, PendingTimer, Reaction } from 'indextable';
import { caughtUp, secondsOf } from '../../support/trial.js';
import { countOf, FEW, MANY, type Time } from '../stopwatch.js';
import { fulfilment, refunds } from './reactions.js';
import { dispatchEach, idsLike, placeOrders, untilLive, type Market } from './running.js';

/** Each backlog has a twentieth as many events as the log, each in a stream of its own. */
export async function timeReactions(market: Market, size: number, time: Time): Promise<void> {
  const { app } = market;
  const ids = idsLike('new', size / 20);

  /** Times a paused reaction from its resumption, and then checks that `countDone` has one for each order. */
  const timeResumed = async (feature: string, reaction: Reaction, countDone: (after: string) => Promise<number>) => {
    await caughtUp(app);
    const { head } = await app.status();
    await time(feature, async () => {
      await app.resume(reaction);
      await untilLive(app, reaction);
      return ids.length;
    });
    equal(await countDone(head!), ids.length, `"${feature}" has not done its work once for each order`);
    await caughtUp(app);
  };
  const appended = (type: string) => (after: string) => countOf(app.readAll({ after, types: [type] }));

  const secondsToSetTimers = await secondsOf(async () => {
    await app.pause(fulfilment);
    await placeOrders(app, ids, size);
    await timeResumed('a backlog that sets a timer for each event', fulfilment, () => countOf(timersOf(app)));
  });
  await app.pause(fulfilment);
  await dispatchEach(app, 'PayOrder', ids);
  await timeResumed('a backlog that sends a command for each event', fulfilment, appended('OrderShipped'));

  // All of these must be set before the first falls due. Other features are timed while they wait.
  const dueAt = Date.now() + 2_000 * (secondsToSetTimers + 1);
  await dispatchEach(app, 'AskForReminder', ids, () => ({ at: new Date(dueAt).toISOString() }));
  await untilLive(app, fulfilment);
  await app.pause(fulfilment);

  await app.pause(refunds);
  await dispatchEach(app, 'ReturnOrder', ids);
  await timeResumed('a backlog whose every event is parked', refunds, () => countOf(app.parked(refunds).list()));
  await timeTimerLists(market, time);
  await timeParkedLists(market, time);

  await setTimeout(Math.max(0, dueAt - Date.now()));
  await timeResumed('timers: fire a backlog', fulfilment, appended('OrderNoted'));
}

async function* timersOf(app: App): AsyncGenerator<PendingTimer> {
  for (let cursor: string | null | undefined; cursor !== null;) {
    const page = await app.timers(fulfilment, { cursor });
    yield* page.items;
    cursor = page.cursor;
  }
}

async function timeTimerLists({ app, http, cli }: Market, time: Time): Promise<void> {
  await time('timers: list 100', () => app.timers(fulfilment), FEW);
  await time('timers: list all', () => countOf(timersOf(app)));
  await time('HTTP: timers: list 100', () => http.post('/reactions/fulfilment/timers', {}), FEW);
  await time('CLI: timers: list all', () => cli.lines('timers', 'fulfilment'));
}

async function timeParkedLists({ app, http, cli }: Market, time: Time): Promise<void> {
  for (const [kind, name] of Object.entries({ projection: 'parcels', reaction: 'refunds' })) {
    await time(`parked in a ${kind}: list all`, () => countOf(app.parked(name).list()), FEW);
    await time(`HTTP: parked in a ${kind}: list 100`, () => http.get(`/${kind}s/${name}/parked`), MANY);
    await time(`CLI: parked in a ${kind}: list all`, () => cli.lines('parked', 'list', name));
  }
}
