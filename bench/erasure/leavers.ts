import type { App, PortableEvent } from 'indextable';
import { standardMix } from '../support/mix.js';

export const EVENTS_PER_LEAVER = 10;
/** Each leaver also places this many orders, which stay. */
const ORDERS_PER_LEAVER = 2;

export const idOf = (leaver: number): string => `leaver${leaver}`;
export const streamOf = (leaver: number): string => `user-${idOf(leaver)}`;
export const emailOf = (leaver: number, revision = EVENTS_PER_LEAVER - 1): string =>
  `${idOf(leaver)}.${revision}@example.com`;
export const orderIdOf = (leaver: number, order = 0): string => `${idOf(leaver)}.${order}`;

/** The standard mix, with users to be erased woven in. The events of each are spread over the whole log. */
export function* mixWithLeavers(count: number, leavers: number): Generator<PortableEvent> {
  const woven = leavers * (EVENTS_PER_LEAVER + ORDERS_PER_LEAVER);
  let [mixed, next] = [0, 0];
  for (const event of standardMix(count - woven)) {
    yield event;
    for (mixed++; next * (count - woven) < mixed * woven; next++)
      yield eventOf(next % leavers, Math.floor(next / leavers));
  }
}

function eventOf(leaver: number, round: number): PortableEvent {
  const [stream, email] = [streamOf(leaver), emailOf(leaver, Math.max(round - ORDERS_PER_LEAVER, 0))];
  if (round === 0) return { stream, type: 'UserRegistered', data: { email, name: `Leaver ${leaver}`, city: 'City 1' } };
  if (round > ORDERS_PER_LEAVER) return { stream, type: 'EmailChanged', data: { email } };
  const data = { customerId: idOf(leaver), total: 10, placedAt: new Date(0).toISOString() };
  return { stream: `order-${orderIdOf(leaver, round - 1)}`, type: 'OrderPlaced', data };
}

/** Some that no earlier run has erased, from all over the log. */
export async function nextLeavers(app: App, leavers: number, wanted: number): Promise<number[]> {
  const runs = Math.floor(leavers / wanted);
  for (let run = 0; run < runs; run++) {
    const { streams } = await app.erase(streamOf(run), { dryRun: true });
    if (!streams[0]!.wasErased) return Array.from({ length: wanted }, (_, at) => run + at * runs);
  }
  throw new Error(`The log has streams to erase for only ${runs} runs`);
}
