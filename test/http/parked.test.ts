import { defineApp } from 'indextable';
import { describe, expect, test } from 'vitest';
import { shopWith, untilStatus } from '../reactions/shop.js';
import { collect, latest, setUps } from '../support/apps.js';
import { expectError, times } from '../support/outcomes.js';
import { meterReads } from '../support/store-spies.js';
import { add, failOn, tableOf, talliesWith } from '../workers/tallies.js';
import { expectProblem, served } from './served.js';

const BAD = 13;
const tallies = talliesWith({ onError: 'park', partitions: 2, onAmount: failOn(BAD) });
/** By id, how many events it has. Some ids start with others, or hold what a cursor does. */
const COUNTS = { a: 3, 'a b': 1, 'a:1': 2, é: 1 };

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('parked events are paged and narrowed down alike for a projection and a reaction', async () => {
    const { aggregates, reactions } = shopWith({ Paid: () => Promise.reject(new Error('no mail')) }, { attempts: 1 });
    const config = defineApp({ aggregates, reactions, projections: tallies.projections });
    const { app, get } = await served(config, {}, await fresh());
    for (const [id, count] of Object.entries(COUNTS)) {
      await app.import(times(count, () => add(id, BAD)));
      for (let sent = 0; sent < count; sent++) await app.dispatch('Pay', { id });
    }
    await tableOf(app).index.byKind.count('tally', latest);
    await untilStatus(app, { parked: 7 });

    for (const [area, name] of [
      ['projections', 'tallies'],
      ['reactions', 'mailer'],
    ] as const) {
      const paged = async (query: Record<string, string>, cursor?: string): Promise<object[]> => {
        const { body } = await get(
          `/${area}/${name}/parked?${new URLSearchParams({ ...query, ...(cursor && { cursor }) })}`,
        );
        return body.cursor ? [...body.items, ...(await paged(query, body.cursor))] : body.items;
      };
      const all = await collect(app.parked(name).list());
      expect(all).toHaveLength(7);
      for (const limit of ['1', '2']) {
        expect(await paged({ limit })).toEqual(all);
        expect(await paged({ limit, stuck: 'true' })).toEqual(all.filter(({ revision }) => revision === 0));
        expect(await paged({ limit, id: 'a' })).toEqual(all.slice(0, 3));
      }
      expect(await paged({ id: 'b' })).toEqual([]);
      await expectProblem(get(`/${area}/${name}/parked?cursor=a`), 400, 'invalid-input', 'cursor');
      await expectProblem(get(`/${area}/${name}/parked?stuck=1`), 400, 'invalid-input', 'stuck');
      await expectError(collect(app.parked(name).list({ after: 'a1' } as never)), 'invalid-input');
    }
  });
});

test('to find the stuck events does not read all that waits behind a busy row', async () => {
  const { app } = await served(tallies);
  await app.import([...times(3_000, () => add('busy', BAD)), add('quiet', BAD)]);
  await tableOf(app).index.byKind.count('tally', latest);
  const { documents } = await meterReads('notes')(async () => {
    expect(await collect(app.parked('tallies').list({ stuck: true }))).toMatchObject([{ id: 'busy' }, { id: 'quiet' }]);
  });
  expect(documents).toBe(129);
});
