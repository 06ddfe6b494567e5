import { setTimeout } from 'node:timers/promises';
import type { App } from 'indextable';
import { expect, onTestFinished } from 'vitest';
import { collect, latest } from '../support/apps.js';
import { add, tableOf, type Tally } from './tallies.js';

/** Compares the rows and both indexes with a plain fold of the log. */
export async function expectExact(app: App<unknown>, factor = 1) {
  const folded = new Map<string, Tally>();
  for await (const { stream, data } of app.export()) {
    const [id, { amount }] = [stream.slice('tally-'.length), data as { amount: number }];
    const { count = 0, total = 0 } = folded.get(id) ?? {};
    folded.set(id, { kind: 'tally', count: count + 1, total: total + amount * factor, last: amount });
  }
  const rows = [...folded.keys()].sort().map((id) => ({ id, row: folded.get(id)! }));
  const byLast = rows.toSorted((one, other) => one.row.last - other.row.last).map(({ id }) => id);
  const table = tableOf(app);
  expect(await collect(table.scan(latest))).toEqual(rows);
  expect(await collect(table.index.byKind.iterate([], latest))).toEqual(rows);
  expect((await table.index.byLast.ids([], { ...latest, limit: 10_000 })).items).toEqual(byLast);
}

/** Repeats a step until the result is called, which then throws what the step threw, or gives the number of rounds. */
export function repeatedly(step: (round: number) => Promise<unknown>): () => Promise<number> {
  let [rounds, goesOn] = [0, true];
  const loop = (async () => {
    for (; goesOn; await setTimeout(10)) await step(rounds++);
  })();
  const settled = loop.catch(() => undefined);
  onTestFinished(() => ((goesOn = false), settled));
  return () => ((goesOn = false), loop.then(() => rounds));
}

export const keepWriting = (app: App<unknown>, rows: number) =>
  repeatedly((round) => app.import([add(round % rows, round), add((round * 7) % rows, -round - 1)]));
