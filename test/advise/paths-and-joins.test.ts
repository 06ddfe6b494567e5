import { defineApp, defineEvents, defineProjection } from 'indextable';
import { expect, test } from 'vitest';
import { z } from 'zod';
import market, { moved, placed, sales } from '../cli/market.config.js';
import { openApp } from '../support/apps.js';
import { times } from '../support/outcomes.js';

test('paths, joined and computed fields get true figures', async () => {
  const app = await openApp(market, { workers: false });
  const sold = (buyerOf: (n: number) => number) =>
    times(200, (n) => placed(`${n}`, `b ${buyerOf(n)}`, '2024-03-01', [`s${n}`, 1], ['all', 2]));
  const buyers = times(20, (n) => moved(`b ${n}`, `city ${n >> 1}`));
  // Each sale then goes to another buyer, who for every other sale is in another city.
  await app.import([...sold((n) => n % 20), ...buyers, ...sold((n) => (n + 1) % 20)]);
  await app.rebuild(sales);
  const on = async (options: object) => (await app.advise(sales, options)).indexes[0];
  const joined = { wouldDo: false, reason: expect.stringContaining('"buyer.city" is joined') };

  for (const options of [{ index: 'byCity' }, { field: 'buyer.city' }]) {
    expect(await on(options)).toMatchObject({
      ...{ entries: 200, distribution: { distinct: 10 }, lookup: { rows: 20 }, native: joined },
      ...{ moveShare: 0.25, strategies: { keys: { writesPerEvent: 1 } } },
    });
  }
  expect(await on({ index: 'bySeller' })).toMatchObject({ native: joined });
  expect(await on({ index: 'byDay' })).toMatchObject({
    ...{ moveShare: 0, strategies: { keys: { writesPerEvent: 0.5 }, fields: { writesPerEvent: 0.75 } } },
    ...{ lookup: { rows: 200, estimated: false }, flags: [{ kind: 'few-values' }] },
    native: { wouldDo: false, reason: expect.stringContaining('"day" is computed') },
  });
  expect(await on({ field: ['lines.sellerId', 'lines.cents'] })).toMatchObject({
    ...{ entries: 400, distribution: { distinct: 201 }, strategies: { keys: { writesPerEvent: 1 } } },
    native: { wouldDo: true, reason: expect.stringContaining('{ "lines.sellerId": 1, "lines.cents": 1 }') },
  });
});

test('a native index would do for arrays within each other, but not side by side', async () => {
  const texts = z.array(z.string());
  const row = z.object({ shelves: z.array(z.object({ name: z.string(), tags: texts, notes: texts })) });
  const rooms = defineProjection({
    ...{ name: 'rooms', version: 1, events: defineEvents({ Fitted: row }), row },
    on: { Fitted: (_, { data }) => data },
  });
  const app = await openApp(defineApp({ projections: [rooms] }), { workers: false });
  await app.import([{ stream: 'a', type: 'Fitted', data: { shelves: [{ name: 'top', tags: ['t'], notes: ['n'] }] } }]);
  await app.rebuild(rooms);
  const wouldDo = async (...field: string[]) => (await app.advise(rooms, { field })).indexes[0]!.native.wouldDo;
  expect(await wouldDo('shelves.name', 'shelves.tags')).toBe(true);
  expect(await wouldDo('shelves.notes', 'shelves.tags')).toBe(false);
});
