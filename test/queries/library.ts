import { defineApp, defineEvents, defineProjection, type AppOptions, type PortableEvent } from 'indextable';
import { z } from 'zod';
import { latest, openApp } from '../support/apps.js';

const book = z.object({
  title: z.string(),
  author: z.string().nullable(),
  tags: z.array(z.string()),
  year: z.number().optional(),
  state: z.enum(['in', 'out']),
});
type Book = z.infer<typeof book>;

export const books = defineProjection({
  name: 'books',
  version: 1,
  events: defineEvents({ Saved: book, Removed: z.object({}) }),
  category: 'book',
  row: book,
  on: { Saved: (_, { data }) => data, Removed: () => null },
  indexes: {
    byTitle: { key: 'title', caseless: true, unique: true },
    byAuthor: { key: 'author', sort: 'year' },
    titlesByAuthor: { key: 'author', sort: 'year', copy: ['title'] },
    byTag: { key: 'tags', sort: 'title', copy: 'all' },
    byAuthorAndYear: { key: ['author', 'year'], unique: true },
    lent: { key: 'author', where: { state: 'out' } },
  },
});

export const shelf = {
  emma: { title: 'Emma', author: 'Austen', tags: ['novel', 'comedy', 'novel'], year: 1815, state: 'in' },
  pride: { title: 'Pride and Prejudice', author: 'Austen', tags: ['novel'], year: 1813, state: 'out' },
  sanditon: { title: 'Sanditon', author: 'Austen', tags: [], state: 'in' },
  strasse: { title: 'Einbahnstraße', author: 'Benjamin', tags: ['essay'], year: 1928, state: 'out' },
  emile: { title: 'Émile', author: 'Rousseau', tags: ['essay', 'novel'], year: 1762, state: 'in' },
  beowulf: { title: 'Beowulf', author: null, tags: ['poem'], state: 'in' },
} satisfies Record<string, Book>;

export const saved = (id: string | number, data: Book) => ({ stream: `book-${id}`, type: 'Saved', data });
export const removed = (id: string) => ({ stream: `book-${id}`, type: 'Removed', data: {} });
export const library = defineApp({ projections: [books] });

/** An app whose tables hold the shelf. */
export async function openLibrary(options?: AppOptions) {
  const app = await openApp(library, options);
  const table = app.query(books);
  const write = async (...events: PortableEvent[]) => {
    await app.import(events);
    await table.get('', latest);
  };
  await write(...Object.entries(shelf).map(([id, data]) => saved(id, data)));
  return { app, table, index: table.index, write };
}
