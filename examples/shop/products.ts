import { defineAggregate, defineEvents, defineProjection, reject } from 'indextable';
import { z } from 'zod';
import { wordsOf } from './words.js';

export const listing = z.object({
  title: z.string(),
  maker: z.object({ name: z.string(), country: z.string() }),
  offers: z.array(z.object({ seller: z.string(), price: z.number(), stock: z.int() })),
});

const events = defineEvents({ ProductListed: listing });

export const product = defineAggregate({
  name: 'product',
  events,
  state: z.object({}),
  on: { ProductListed: () => ({}) },
}).command('ListProduct', {
  input: listing.extend({ productId: z.string() }),
  id: (input) => input.productId,
  decide: (state, { title, maker, offers }) =>
    state ? reject('already listed') : [{ type: 'ProductListed', data: { title, maker, offers } }],
});

export const products = defineProjection({
  name: 'products',
  version: 1,
  events,
  category: 'product',
  row: listing,
  on: { ProductListed: (_, { data }) => data },
  computed: {
    words: (row) => wordsOf(`${row.title} ${row.maker.name}`),
  },
  indexes: {
    byOrigin: { key: 'maker.country', sort: 'title' },
    // Paths through one array stay paired: a seller's entry has that seller's price, and needs that seller's stock.
    bySeller: { key: 'offers.seller', sort: 'offers.price', where: { 'offers.stock': { from: 1 } } },
    byWord: { key: 'words', sort: 'title', caseless: true },
  },
  totals: {
    perWord: { key: 'words' },
  },
});
