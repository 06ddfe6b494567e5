import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fillShop } from '../../examples/shop/fill-shop.js';
import { products } from '../../examples/shop/products.js';
import { search, searchAsTyped } from '../../examples/shop/search.js';
import shop from '../../examples/shop/whole-shop.config.js';
import { blocksOf } from '../package/follow-page.js';
import { collect, latest, openApp } from '../support/apps.js';

const TITLES = ['Teal Tea Cup', 'Crème Teapot', 'Red TEA-cup', 'Red Bowl', 'Teal Teapot', 'Tea, tea and more tea'];

async function catalogueOf(titles: string[]) {
  const app = await openApp(shop);
  const maker = { name: 'Hill Kiln', country: 'Japan' };
  const listings = titles.map((title, at) => ({ productId: `p${at}`, title, maker, offers: [] }));
  await fillShop(app, { users: [], addresses: [], orders: [], products: listings });
  await app.query(products).get('p0', latest);
  return app;
}

const titlesOf = async (found: ReturnType<typeof search>) => (await collect(found)).map(({ row }) => row.title);

test('a search finds the products that have every word, whatever the order, case and accents', async () => {
  const app = await catalogueOf(TITLES);
  expect(await titlesOf(search(app, 'CUP tea'))).toEqual(['Red TEA-cup', 'Teal Tea Cup']);
  expect(await titlesOf(search(app, 'red, tea'))).toEqual(['Red TEA-cup']);
  expect(await titlesOf(search(app, 'kiln creme'))).toEqual(['Crème Teapot']);
  for (const text of ['bowl tea', 'red saucer', 'te', ' ?! ']) expect(await titlesOf(search(app, text))).toEqual([]);
});

test('a search as it is typed gives each product once, at its first matching word', async () => {
  const app = await catalogueOf(TITLES);
  expect(await titlesOf(searchAsTyped(app, 'Te'))).toEqual([
    ...['Red TEA-cup', 'Tea, tea and more tea', 'Teal Tea Cup'],
    'Teal Teapot',
    'Crème Teapot',
  ]);
  expect(await titlesOf(searchAsTyped(app, 'teal teap'))).toEqual(['Teal Teapot']);
  expect(await titlesOf(searchAsTyped(app, ''))).toEqual([]);
});

test('the commonest words with a prefix come first', async () => {
  const { totals } = (await catalogueOf([...TITLES, 'Blue Teapot', 'Green Teapot'])).query(products);
  const { items } = await totals.perWord.top([], { prefix: 'te', by: 'count', limit: 5 });
  expect(items.map(({ key, count }) => `${key} ${count}`)).toEqual(['teapot 4', 'tea 3', 'teal 2']);
});

test('each line of code in docs/search.md is one that these tests run', () => {
  const files = ['words', 'products', 'search'].map((name) => `../../examples/shop/${name}.ts`);
  const code = [...files, import.meta.url].map((file) => readFileSync(new URL(file, import.meta.url), 'utf8')).join('');
  const lines = blocksOf('docs/search.md').flatMap(({ text }) => text.split('\n'));
  expect(lines).not.toEqual([]);
  expect(lines.filter((line) => !code.includes(line.trim()))).toEqual([]);
});
