import { isDeepStrictEqual } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { Dice } from '../chaos/dice.js';
import { books, library, openLibrary, removed, saved } from '../queries/library.js';
import { openApp } from '../support/apps.js';
import { eventually, times } from '../support/outcomes.js';
import { seed } from '../support/seed.js';
import { embedded } from '../support/stores.js';

const [AUTHORS, TAGS, YEARS] = [
  ['Austen', 'a b', ''],
  ['novel', 'essay', 'two words'],
  [1813, -0.5],
];
const TITLES = ['Emma', 'EMMA', 'Straße', 'strasse', 'x y'];

const watched: [index: string, key: unknown][] = [
  ...AUTHORS.flatMap((author) =>
    ['byAuthor', 'titlesByAuthor', 'lent'].map((index): [string, unknown] => [index, author]),
  ),
  ...AUTHORS.flatMap((author) => [[author], ...YEARS.map((year) => [author, year])]).map((key): [string, unknown] => [
    'byAuthorAndYear',
    key,
  ]),
  ...[...TAGS, []].map((tag): [string, unknown] => ['byTag', tag]),
  ...TITLES.map((title): [string, unknown] => ['byTitle', title]),
];

test('after any change, each live query in another app comes to show what a lookup finds', async () => {
  const [dice, store] = [new Dice(String(seed)), embedded.fresh()];
  const { write } = await openLibrary({ store });
  const { index } = (await openApp(library, { store, workers: false })).query(books.name);
  const shown = new Map<number, unknown>();
  watched.forEach(([name, key], at) => {
    const watch = index[name]!.watch(key as never).subscribe(({ items }) => shown.set(at, items));
    onTestFinished(() => watch.unsubscribe());
  });
  const anyBook = () => ({
    title: dice.pick(TITLES),
    author: dice.pick([...AUTHORS, null]),
    tags: times(dice.below(3), () => dice.pick(TAGS)),
    year: dice.pick(YEARS),
    state: dice.pick(['in', 'out'] as const),
  });
  const shelf = times(4, anyBook);
  for (let step = 0; step < 80; step++) {
    // One field at a time, as a change to one that is not in a key is the easiest to miss.
    const [id, field] = [dice.below(shelf.length), dice.pick(['title', 'author', 'tags', 'year', 'state'] as const)];
    shelf[id] = { ...shelf[id]!, [field]: anyBook()[field] };
    await write(dice.oneIn(8) ? removed(String(id)) : saved(id, shelf[id]));
    const pages = await Promise.all(watched.map(([name, key]) => index[name]!.list(key as never)));
    await eventually(() =>
      expect(watched.filter((_, at) => !isDeepStrictEqual(shown.get(at), pages[at]!.items))).toEqual([]),
    );
  }
});
