import { median, secondsOf } from '../support/trial.js';

/** The most calls in a round of a quick feature, and of a long one that can be repeated. */
export const [MANY, FEW] = [101, 3];
/** A feature that has taken this long is not called again, which keeps a round short. */
const ENOUGH_MS = 500;

/** Times each call of `work`, which gives what it has found or done. An empty answer fails the benchmark. */
export type Time = (feature: string, work: (call: number) => Promise<unknown>, calls?: number) => Promise<void>;

/** Adds each call's time to its feature's in `ms`, and says at once how the feature did. */
export function stopwatch(label: string, ms: Map<string, number[]>): Time {
  return async (feature, work, calls = 1) => {
    const measured: number[] = [];
    let answer: unknown;
    const enoughAt = performance.now() + ENOUGH_MS;
    for (let call = 0; call < calls && performance.now() < enoughAt; call++) {
      measured.push(1_000 * (await secondsOf(async () => (answer = await work(call)))));
      if (amountIn(answer) === 0) throw new Error(`"${feature}" did nothing (${label})`);
    }
    ms.set(feature, [...(ms.get(feature) ?? []), ...measured]);
    console.error(`${label} | ${feature} | ${rounded(median(measured))} ms | gave ${amountIn(answer)}`);
  };
}

export const rounded = (ms: number): string => ms.toLocaleString('en', { maximumSignificantDigits: 2 });

/** A number stands for itself, a list or a page for its length, and anything else for one, if it is there at all. */
function amountIn(answer: unknown): number {
  if (typeof answer === 'number') return answer;
  if (Array.isArray(answer)) return answer.length;
  if (typeof answer === 'object' && answer && 'items' in answer) return amountIn(answer.items);
  return answer ? 1 : 0;
}

export async function countOf(items: AsyncIterable<unknown>): Promise<number> {
  const iterator = items[Symbol.asyncIterator]();
  let count = 0;
  while (!(await iterator.next()).done) count++;
  return count;
}
