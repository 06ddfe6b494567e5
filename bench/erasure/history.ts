import { defineApp, type PortableEvent } from 'indextable';
import { orders } from '../../examples/shop/orders.js';
import { seeded } from '../support/mix.js';
import { dropDatabase, fillLog, median, secondsOf, withApp, type Contender, type Contest } from '../support/trial.js';

const [LARGE, SMALL] = [1_000_000, 100_000];
const EVENTS_PER_ROW = 20;
const [WARM_UP, TIMED] = [500, 2_000];

/** Each row's events are spread over the whole log. */
function* ordersOf(count: number): Generator<PortableEvent> {
  const rows = count / EVENTS_PER_ROW;
  for (let at = 0; at < count; at++) {
    const [stream, total] = [`order-o${at % rows}`, Math.floor(at / rows)];
    yield at < rows
      ? { stream, type: 'OrderPlaced', data: { customerId: `u${at}`, total, placedAt: new Date(0).toISOString() } }
      : { stream, type: 'OrderChanged', data: { status: 'paid', total } };
  }
}

const smallOf = (url: string): string => url.replace('/bench', '/bench_small');

/** The median over rows picked at random. */
function explaining(store: string, count: number): ReturnType<Contender> {
  return withApp(defineApp({ projections: [orders] }), { store, workers: false }, async (app) => {
    const [pick, times] = [seeded(1), [] as number[]];
    let steps = 0;
    const explain = async () => {
      for await (const { after } of app.query(orders).history(`o${pick(count / EVENTS_PER_ROW)}`)) if (after) steps++;
    };
    while (times.length < WARM_UP + TIMED) times.push(1_000 * (await secondsOf(explain)));
    return { value: median(times.slice(WARM_UP)), answers: String(steps), note: `${steps / times.length} events` };
  });
}

export const history: Contest = {
  ...{ name: 'history', title: 'The history of a default-id row in 1M events', unit: 'ms', floor: 2, goal: 1.2 },
  async prepare(store, defer) {
    defer(() => dropDatabase(smallOf(store)));
    await fillLog({ store }, ordersOf(LARGE));
    await fillLog({ store: smallOf(store) }, ordersOf(SMALL));
  },
  ours: (store) => explaining(store, LARGE),
  rivals: { 'the same in 100,000': (store) => explaining(smallOf(store), SMALL) },
};
