import type { App } from 'indextable';
import type { z } from 'zod';
import { checked, sendAll } from '../loading.js';
import { readText } from '../read-text.js';
import { details } from './indextable.config.js';

type Film = z.output<typeof details> & { filmId: string };

/** Adds a film for each line of JSON, with the line's number as its id. Running it again adds nothing. */
export async function loadFilms(app: App<{ AddFilm: Film }>, file: string): Promise<number> {
  const films = (await readText(file)).split('\n').flatMap((line, at) => {
    if (line.trim() === '') return [];
    return { ...checked(details, `${file}, line ${at + 1}`, () => JSON.parse(line)), filmId: String(at + 1) };
  });
  await sendAll(films, (film) => app.dispatch('AddFilm', film, { idempotencyKey: `load-film-${film.filmId}` }));
  return films.length;
}
