import { defineAggregate, defineApp, defineEvents, defineProjection, reject } from 'indextable';
import { z } from 'zod';

export const details = z.object({
  title: z.string(),
  year: z.int(),
  cast: z.array(z.string()),
  genres: z.array(z.string()),
});

const events = defineEvents({ FilmAdded: details });

export const film = defineAggregate({
  name: 'film',
  events,
  state: z.object({}),
  on: { FilmAdded: () => ({}) },
}).command('AddFilm', {
  input: details.extend({ filmId: z.string() }),
  id: (input) => input.filmId,
  decide: (state, { filmId, ...data }) => (state ? reject('already added') : [{ type: 'FilmAdded', data }]),
});

export const films = defineProjection({
  name: 'films',
  version: 1,
  events,
  category: 'film',
  row: details,
  on: { FilmAdded: (_, { data }) => data },
  indexes: {
    // The whole table again, under each of a film's genres.
    byGenre: { key: 'genres', copy: 'all' },
    // A filmography needs no more than titles and years.
    byActor: { key: 'cast', sort: 'title', copy: ['year'] },
  },
  totals: {
    // A film counts once, even if its cast names an actor twice.
    perActor: { key: 'cast' },
  },
});

export default defineApp({ aggregates: [film], projections: [films] });
