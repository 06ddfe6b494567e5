import { setTimeout } from 'node:timers/promises';
import type { App, Reaction } from 'indextable';
import { serve } from 'indextable/http';
import { seeded } from '../../support/mix.js';
import { caughtUp, inParallel, withApp } from '../../support/trial.js';
import { cliClient, httpClient, type Cli, type Http } from '../clients.js';
import market from './indextable.config.js';
import { customersIn, someOrder } from './trade.js';

const CONFIG = new URL('indextable.config.ts', import.meta.url);
const LONGEST_WAIT_MS = 600_000;

export const patiently = { waitFor: 'latest', timeout: LONGEST_WAIT_MS } as const;

/** The market with its workers on, and the three ways to reach it. */
export interface Market {
  readonly app: App;
  readonly http: Http;
  readonly cli: Cli;
}

export function withMarket<Result>(store: string, work: (market: Market) => Promise<Result>): Promise<Result> {
  return withApp(market, { store }, async (app) => {
    await caughtUp(app);
    const server = await serve(app, { port: 0, admin: true });
    return work({ app, http: httpClient(server.url), cli: cliClient(CONFIG, store) }).finally(() => server.close());
  });
}

export const idsLike = (prefix: string, count: number): string[] =>
  Array.from({ length: count }, (_, at) => prefix + at);

/** Sends the command for each id, from 64 callers. */
export async function dispatchEach(app: App, command: string, ids: readonly string[], input = () => ({})) {
  const left = ids.values();
  await inParallel(64, async () => {
    for (const id of left) await app.dispatch(command, { id, ...input() });
  });
}

export function placeOrders(app: App, ids: readonly string[], size: number): Promise<void> {
  const pick = seeded(ids.length);
  return dispatchEach(app, 'PlaceOrder', ids, () => someOrder(pick, customersIn(size)));
}

/** Waits until the reaction has nothing left to do, apart from parked events and timers that are not due. */
export async function untilLive(app: App, { name }: Reaction): Promise<void> {
  const deadline = Date.now() + LONGEST_WAIT_MS;
  while ((await app.status()).reactions.find((each) => each.name === name)!.state !== 'live') {
    if (Date.now() > deadline) throw new Error(`The reaction ${name} has not caught up`);
    await setTimeout(25);
  }
}
