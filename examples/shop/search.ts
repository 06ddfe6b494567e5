import type { App } from 'indextable';
import { products } from './products.js';
import { wordsOf } from './words.js';

/** The products that have every word of the text, by title. */
export async function* search(app: App<unknown>, text: string) {
  const { index, totals } = app.query(products);
  const words = wordsOf(text);
  const uses = await Promise.all(words.map(async (word) => (await totals.perWord.get(word))?.count ?? 0));
  const rarest = words[uses.indexOf(Math.min(...uses))];
  if (rarest) yield* index.byWord.iterate(rarest, { where: { words: { all: words } } });
}

/** For a box that is still being typed in: the last word need only be the start of one. */
export async function* searchAsTyped(app: App<unknown>, text: string) {
  const { index } = app.query(products);
  const words = wordsOf(text);
  const prefix = words.pop();
  if (prefix) yield* index.byWord.iterate([], { prefix, distinct: true, where: { words: { all: words } } });
}
