/* eslint-disable @typescript-eslint/no-explicit-any -- answers come as JSON from three shells */
import { defineApp, type App } from 'indextable';
import { expect } from 'vitest';
import { film, films } from '../../examples/films/indextable.config.js';
import { loadFilms } from '../../examples/films/load-films.js';
import { addresses, billingAddress } from '../../examples/shop/addresses.js';
import { fillShop } from '../../examples/shop/fill-shop.js';
import { order, orders } from '../../examples/shop/orders.js';
import { readChinook } from '../../examples/shop/read-chinook.js';
import { sales } from '../../examples/shop/sales.js';
import { user, users } from '../../examples/shop/users.js';
import { collect, latest } from '../support/apps.js';
import { invoiceIdsByCountry, revenueByCountryAndYear, sampleFiles, tenBusiestActors } from './worked-out.js';

export { sampleDataDir } from './worked-out.js';

/** All that the sample files fill. They have no products. */
export const bothExamples = defineApp({
  aggregates: [user, billingAddress, order, film],
  projections: [users, addresses, orders, sales, films],
});

export async function loadSampleData(app: App<any>) {
  await fillShop(app, await readChinook(sampleFiles.customers, sampleFiles.invoices));
  await loadFilms(app, sampleFiles.films);
}

/** One page of a lookup, or its count, by way of the library or of a shell. */
export type Ask = (
  what: 'list' | 'ids' | 'count' | 'keys',
  projection: string,
  index: string,
  query: { key?: string; limit?: number; cursor?: string },
) => Promise<any>;

function askLibrary(app: App<any>): Ask {
  return async (what, projection, index, { key, ...options }) => {
    const lookups: any = app.query(projection).index[index];
    const answer = await lookups[what](key ?? [], { ...options, waitFor: 'latest', timeout: 90_000 });
    return what === 'count' ? { count: answer } : answer;
  };
}

/** What the sample files hold, worked out from them alone. */
export async function expectEveryAnswer(ask: Ask) {
  const count = async (projection: string, index: string, key?: string) =>
    (await ask('count', projection, index, { key })).count;
  const all = async (what: 'list' | 'ids' | 'keys', projection: string, index: string, key?: string) => {
    const items = [];
    for (let cursor; cursor !== null;) {
      const page: any = await ask(what, projection, index, { key, limit: 10_000, cursor });
      items.push(...page.items);
      cursor = page.cursor;
    }
    return items;
  };

  expect(await count('users', 'byEmail')).toBe(59);
  expect(await count('orders', 'byCustomer')).toBe(412);
  expect(await all('list', 'users', 'byEmail', 'STANISŁAW.WÓJCIK@WP.PL')).toMatchObject([{ id: '49' }]);
  expect(await all('ids', 'orders', 'byCustomer', '49')).toEqual(['64', '75', '130', '259', '282', '304', '356']);
  expect((await all('ids', 'users', 'byCity', 'São Paulo')).sort()).toEqual(['10', '11']);
  expect([await count('users', 'byCity', 'Edinburgh '), await count('users', 'byCity', 'Edinburgh')]).toEqual([1, 0]);

  const actors = await all('keys', 'films', 'byActor');
  expect(actors).toHaveLength(18_834);
  expect(actors.reduce((sum, actor) => sum + actor.count, 0)).toBe(52_730);
  expect(actors.map(({ key }) => key)).toContain('.');
  expect(await count('films', 'byActor')).toBe(52_730);
  expect(await count('films', 'byActor', 'Samuel L. Jackson')).toBe(70);
  const titles = (await all('list', 'films', 'byActor', 'Bruce Willis')).map(({ row }) => row.title);
  expect(titles).toHaveLength(75);
  expect(titles).toEqual(titles.toSorted());

  expect(await all('keys', 'films', 'byGenre')).toHaveLength(41);
  expect(await count('films', 'byGenre')).toBe(11_561);
  expect(await all('ids', 'films', 'byGenre', 'Comedy')).toHaveLength(2_124);
}

async function expectJoinsAndTotals(app: App<any>) {
  const { index, totals } = app.query(sales);
  const idsByCountry: Record<string, string[]> = {};
  for (const { key } of (await index.byCountry.keys([], latest)).items) {
    idsByCountry[key] = (await index.byCountry.ids(key)).items;
  }
  expect(idsByCountry).toEqual(invoiceIdsByCountry());
  expect((await totals.revenue.list([], { limit: 1_000 })).items).toEqual(revenueByCountryAndYear());
  const busiest = await app.query(films).totals.perActor.top([], { by: 'count', limit: 10, ...latest });
  expect(busiest.items).toEqual(tenBusiestActors());
}

/** Every answer through the library, and the number of films, which no index gives. */
export async function expectLibraryAnswers(app: App<any>) {
  await expectEveryAnswer(askLibrary(app));
  await expectJoinsAndTotals(app);
  expect(await collect(app.query(films).scan())).toHaveLength(6_095);
}
