import fc from 'fast-check';
import { defineApp, type App } from 'indextable';
import { describe, expect, test } from 'vitest';
import { collect, latest, openApp } from '../support/apps.js';
import { stores } from '../support/stores.js';
import { anyEvent, indexes, itemsWith, plainFold } from './items.js';
import { plainIndex, type Row } from './plain-model.js';
import { seed } from '../support/seed.js';

const RUNS = {
  embedded: Number(process.env.RUNS ?? 20),
  mongodb: Number(process.env.RUNS ?? 4),
  azure: Number(process.env.RUNS ?? 4),
};

const anyStart = fc.record({
  partitions: fc.constantFrom(1, 1, 2, 3),
  inline: fc.constantFrom(false, false, true),
  // A row takes some 300 bytes, so the small caches hold a few rows or none.
  tuning: fc.record({
    batchEvents: fc.constantFrom(1, 3, 20, 10_000),
    cacheBytes: fc.constantFrom(1, 1_500, 10_000_000),
    rebuildBytes: fc.constantFrom(1, 1_500, 10_000_000),
  }),
});

/** Each step appends some events, and then does one thing more without waiting for the workers. */
const anyStep = fc.record({
  events: fc.array(anyEvent, { maxLength: 40, size: 'max' }),
  next: fc.oneof(fc.constantFrom('compare', 'compare', 'rebuild', 'rebuild under writes', 'go on'), anyStart),
});

async function expectToMatch(app: App<unknown>, rows: Map<string, Row>) {
  const table = app.query('items');
  expect(new Map((await collect(table.scan(latest))).map(({ id, row }) => [id, row]))).toEqual(rows);
  for (const [name, index] of Object.entries(indexes)) {
    const expected = plainIndex(index, rows).map(({ id, row }) => ({ id, row }));
    expect(await collect(table.index[name]!.iterate([], latest)), name).toEqual(expected);
    // A lookup hides an entry that its row no longer gives; a count does not.
    expect(await table.index[name]!.count([], latest), name).toBe(expected.length);
  }
}

describe.for(stores)('on the $name store', (store) => {
  test.runIf(store.available)(
    'every index equals a filter and sort over a plain fold, whatever the batches, caches, restarts and rebuilds',
    { timeout: 600_000 },
    async () => {
      const history = fc.array(anyStep, { minLength: 3, maxLength: 8 });
      const property = fc.asyncProperty(anyStart, history, async (first, steps) => {
        const target = store.fresh();
        const start = ({ tuning, inline, partitions }: typeof first) =>
          openApp(defineApp({ projections: [itemsWith({ partitions, inline: inline && store.takesInline })] }), {
            store: target,
            tuning,
          });
        const rows = new Map<string, Row>();
        let app = await start(first);
        try {
          for (const { events, next } of steps) {
            await Promise.all([app.import(events), next === 'rebuild under writes' && app.rebuild('items')]);
            for (const event of events) plainFold(rows, event);
            if (next === 'rebuild') await app.rebuild('items');
            if (typeof next === 'object') app = await app.close().then(() => start(next));
            else if (next !== 'go on') await expectToMatch(app, rows);
          }
          await expectToMatch(app, rows);
        } finally {
          await app.close();
        }
      });
      await fc.assert(property, { seed, numRuns: RUNS[store.name], endOnFailure: true });
    },
  );
});
