import { createApp, defineApp, type App, type PortableEvent } from 'indextable';
import pMap from 'p-map';
import { order } from '../../examples/shop/orders.js';
import { user } from '../../examples/shop/users.js';
import { handlers } from '../goals/commands.js';
import { commandFor, standardMix } from '../support/mix.js';
import { together } from '../support/processes.js';
import { standardTables } from '../support/shop-tables.js';
import { caughtUp, inParallel } from '../support/trial.js';

// What one process does in the contests of this folder.

/** For each process, as they share the cores and each must compile its own code. */
const WARM_UP_MS = 4_000;
export const TIMED_SECONDS = 6;

/** Each caller sends a standard mix of its own. Gives how long each call took that ended after the warm-up, in ms. */
export async function underLoad(
  callers: number,
  tag: string,
  send: (event: PortableEvent) => Promise<unknown>,
): Promise<number[]> {
  const processes = await together();
  const times: number[] = [];
  const from = performance.now() + WARM_UP_MS * processes;
  const until = from + 1_000 * TIMED_SECONDS;
  await inParallel(callers, async (caller) => {
    for (const event of standardMix(Infinity, caller + 1, `${tag}c${caller}`)) {
      const startedAt = performance.now();
      await send(event);
      const endedAt = performance.now();
      if (endedAt > from) times.push(endedAt - startedAt);
      if (endedAt > until) return;
    }
  });
  return times;
}

export async function commands(contender: keyof typeof handlers, url: string, callers: number, tag: string) {
  const handler = await handlers[contender](url);
  const sampled = new Map<string, string[]>();
  const times = await underLoad(callers, tag, (event) => {
    if (event.stream.endsWith('o0')) sampled.set(event.stream, [...(sampled.get(event.stream) ?? []), event.type]);
    return handler.send(event);
  });
  await together();
  await pMap(sampled, async ([stream, types]) => {
    if (String(await handler.typesIn(stream)) !== String(types)) throw new Error(`${stream} is not as it was sent`);
  });
  await handler.close();
  return times;
}

async function inShop<Result>(store: string, work: (app: App) => Promise<Result>): Promise<Result> {
  const shop = defineApp({ aggregates: [user, order], projections: standardTables.projections });
  const app = (await createApp(shop, { store })) as App;
  await caughtUp(app);
  const result = await work(app);
  await together();
  await app.close();
  return result;
}

export function commandsUntilVisible(store: string, callers: number, tag: string): Promise<number[]> {
  return inShop(store, (app) =>
    underLoad(callers, tag, async (event) => {
      const [category, id] = event.stream.split('-');
      const { position } = await app.dispatch(...commandFor(event));
      if (!(await app.query(`${category}s`).get(id!, { waitFor: position }))) throw new Error(`${id} is not visible`);
    }),
  );
}

export async function commandsOnOneStream(url: string, callers: number, tag: string): Promise<number[]> {
  const handler = await handlers.indextable(url);
  const [stream, data] = ['order-hot', { customerId: 'u1', total: 1, placedAt: new Date().toISOString() }];
  if (tag === 'p0') await handler.send({ stream, type: 'OrderPlaced', data });
  let total = 0;
  const times = await underLoad(callers, tag, () =>
    handler.send({ stream, type: 'OrderChanged', data: { status: 'paid', total: total++ } }),
  );
  await handler.close();
  return times;
}
