import { createApp, defineApp, defineEvents, defineProjection, type App } from 'indextable';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { KeyCensus } from '../../src/advise/key-census.js';
import { embedded, stores } from '../support/stores.js';

const ticket = z.object({
  owner: z.string(),
  urgent: z.boolean(),
  country: z.string(),
  tags: z.array(z.string()),
  watchers: z.array(z.string()),
  place: z.object({ desk: z.number() }),
});

const tickets = defineProjection({
  name: 'tickets',
  version: 1,
  events: defineEvents({ Opened: ticket, Viewed: z.object({}) }),
  category: 'ticket',
  row: ticket.extend({ views: z.number() }),
  on: {
    Opened: (_, { data }) => ({ ...data, views: data.place.desk }),
    Viewed: (row) => row && { ...row, views: row.views + 1 },
  },
  indexes: {
    byOwner: { key: 'owner', copy: ['tags'] },
    byUrgency: { key: 'urgent' },
    byCountry: { key: 'country', caseless: true },
    byViews: { key: 'views' },
    urgentOfOneOwner: { key: 'urgent', where: { owner: 'owner 2' } },
  },
});

function* history(rows: number, views: number) {
  for (let n = 0; n < rows; n++) {
    const country = n % 10 > 0 ? (n % 2 ? 'Peru' : 'PERU') : `country ${n}`;
    const data = { owner: `owner ${n % 100}`, urgent: n % 2 === 0, country, tags: ['a', `tag ${n}`], watchers: ['w'] };
    yield { stream: `ticket-${n}`, type: 'Opened', data: { ...data, place: { desk: n } } };
    for (let view = 0; view < views; view++) yield { stream: `ticket-${n}`, type: 'Viewed', data: {} };
  }
}

async function open(store: string, rows: number, views: number) {
  const app = await createApp(defineApp({ projections: [tickets] }), { store, workers: false });
  await app.import(history(rows, views));
  await app.rebuild(tickets);
  return app;
}

for (const store of stores) {
  describe.skipIf(!store.available)(`advice on ${store.name}`, () => {
    let app: App<unknown>;
    beforeAll(async () => void (app = await open(store.fresh(), 1_000, 3)));
    afterAll(() => app.close());
    const on = async (options: object) => (await app.advise(tickets, options)).indexes[0]!;

    test('flags few values, skew and constant change, each for its own reason', async () => {
      const { rows, events, indexes } = await app.advise(tickets);
      expect({ rows, events }).toEqual({ rows: 1_000, events: { count: 4_000, sampled: false } });
      expect(indexes.map(({ index, verdict, flags }) => [index, verdict, ...flags.map(({ kind }) => kind)])).toEqual([
        ['byOwner', 'good'],
        ['byUrgency', 'flagged', 'few-values'],
        ['byCountry', 'flagged', 'skewed'],
        ['byViews', 'flagged', 'volatile'],
        ['urgentOfOneOwner', 'good'],
      ]);
      expect(indexes.flatMap(({ flags }) => flags.map(({ reason }) => reason))).toEqual([
        expect.stringContaining('only 2 distinct keys, a lookup reads 50% of the table'),
        expect.stringMatching(/"Peru" has 90% of the entries/i),
        expect.stringContaining("75% of events move a row's entry"),
      ]);
    });

    test('gives the distribution of keys', async () => {
      const { entries, distribution } = await on({ index: 'byCountry' });
      expect(entries).toBe(1_000);
      expect(distribution).toMatchObject({ distinct: 101, exact: true });
      expect(distribution.commonest).toHaveLength(20);
      expect(distribution.commonest[0]).toMatchObject({ count: 900, share: 0.9 });
      expect(distribution.histogram.filter(({ keys }) => keys > 0)).toEqual([
        { least: 1, most: 1, keys: 100 },
        { least: 512, most: 1_023, keys: 1 },
      ]);
    });

    test('prices the three strategies, and times a lookup', async () => {
      const { strategy, strategies, lookup } = await on({ index: 'byOwner' });
      expect(strategy).toBe('fields');
      expect(Object.values(strategies).map(({ writesPerEvent }) => writesPerEvent)).toEqual([0.25, 0.25, 1]);
      expect(strategies.keys.bytes).toBeLessThan(strategies.fields.bytes);
      expect(strategies.fields.bytes).toBeLessThan(strategies.all.bytes);
      expect(lookup).toMatchObject({ rows: 10, estimated: false });
      expect(lookup!.ms).toBeGreaterThan(0);
    });

    test('measures a candidate as it does the index once built', async () => {
      const { index, lookup, ...candidate } = await on({ field: 'views' });
      expect([index, lookup?.estimated]).toEqual([null, true]);
      expect(await on({ index: 'byViews' })).toMatchObject(candidate);
    });

    test('says where a native index would do', async () => {
      expect((await on({ field: ['owner', 'tags'] })).native).toMatchObject({ wouldDo: true });
      expect((await on({ field: ['tags', 'watchers'] })).native).toMatchObject({ wouldDo: false });
      expect((await on({ index: 'byCountry' })).native).toMatchObject({ wouldDo: false });
    });

    test.each([
      [{ field: 'colour' }, 'invalid-input', /unknown field "colour"/],
      [{ index: 'byColour' }, 'not-found', /unknown index "byColour"/],
      [{ field: 'place' }, 'invalid-input', /"place" holds objects/],
      [{ field: 'owner', index: 'byOwner' }, 'invalid-input', /not on both/],
      [{ signal: AbortSignal.abort() }, 'aborted', /aborted/],
    ])('refuses %o', async (options, code, message) => {
      await expect(on(options)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
    });
  });
}

test('a handful of rows gets no verdict', async () => {
  const app = await open(embedded.fresh(), 5, 3);
  onTestFinished(() => app.close());
  expect(new Set((await app.advise(tickets)).indexes.map(({ verdict }) => verdict))).toEqual(
    new Set(['too-little-data']),
  );
});

test('a table that is too big to replay in memory is sampled, with the same result', async () => {
  const app = await open(embedded.fresh(), 25_000, 1);
  onTestFinished(() => app.close());
  const { events, indexes } = await app.advise(tickets, { index: 'byViews' });
  expect(events.sampled).toBe(true);
  expect(events.count).toBeLessThan(30_000);
  expect(indexes[0]).toMatchObject({ moveShare: 0.5, strategies: { keys: { writesPerEvent: 1.5 } } });
});

test('more keys than fit in memory are estimated, and a common one is still found', () => {
  const census = new KeyCensus();
  for (let n = 0; n < 400_000; n++) {
    const key = n >= 200_000 && n % 2 ? 'common' : `key ${n}`;
    census.add(`${key} `, key);
  }
  const { distinct, exact, commonest } = census.distribution();
  expect(exact).toBe(false);
  expect(Math.abs(distinct / 300_001 - 1)).toBeLessThan(0.03);
  expect(commonest[0]).toEqual({ key: 'common', count: 100_000, share: 0.25 });
});
