import { runLoader } from '../loading.js';
import config from './indextable.config.js';
import { loadFilms } from './load-films.js';

await runLoader(config, async (app) => {
  const [file] = process.argv.slice(2);
  if (!file) throw new Error('Usage: npx tsx examples/films/load.ts <films.jsonl>');
  return `Loaded ${await loadFilms(app, file)} films.`;
});
