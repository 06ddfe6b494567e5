import { randomUUID } from 'node:crypto';
import { dropDatabase, withApp, withDb } from './trial.js';

const PAGES = 'indextable.log.pages';
/** As many pages as a writer lets gather before it copies them to the stream table. */
const UNCOPIED = 128;

/**
 * Copies a log with each event on a page of its own, as a lone caller's commands leave it. Sending a million commands
 * one after another would take an hour.
 */
export async function splitPages(from: string, to: string): Promise<void> {
  await dropDatabase(to);
  let after: string | undefined;
  const pageOf = (event: [number, ...unknown[]]) => {
    const [[number], token] = [event, randomUUID()];
    const place = { _id: String(number).padStart(16, '0'), first: number, last: number };
    const filed = number - 1 - ((number - 1) % UNCOPIED);
    const page = { ...place, token, ...(after && { after }), filed, events: JSON.stringify([event]) };
    after = token;
    return page;
  };
  await withDb(from, (source) =>
    withDb(to, async (target) => {
      for await (const page of source.collection(PAGES).find().sort({ _id: 1 })) {
        await target.collection(PAGES).insertMany(JSON.parse(page.events).map(pageOf));
      }
    }),
  );
  // The app fills the stream table from the pages, and a read of any stream waits for that.
  await withApp({ aggregates: [], projections: [], reactions: [] }, { store: to }, async (app) => {
    await app.read('user-u0')[Symbol.asyncIterator]().next();
  });
}
