import { MongoClient } from 'mongodb';
import { expect, onTestFinished, test } from 'vitest';
import { collect, latest } from '../support/apps.js';
import { times } from '../support/outcomes.js';
import { mongodb } from '../support/stores.js';
import { testLargeKey } from './large-key.js';
import { openLibrary, saved, shelf } from './library.js';
import { profile } from './profile.js';

testLargeKey(5_000);

test.runIf(mongodb.available)('no lookup scans a collection, and no collection has an index but _id', async () => {
  const store = mongodb.fresh();
  const { table, index, write } = await openLibrary({ store });
  await write(...times(2_000, (n) => saved(n, { title: `${n}`, author: `Z${n}`, tags: [`z${n}`], state: 'out' })));
  const { cursor } = await index.byAuthor.list('Austen', { limit: 1 });
  const lookups = [
    () => table.get('emma', latest),
    () => index.byTitle.get(shelf.emma.title),
    () => index.byAuthor.list('Austen', { cursor }),
    () => index.byAuthor.list([], { order: 'desc', limit: 5 }),
    () => index.byAuthor.ids('Austen', { from: 1800, to: 1900 }),
    () => index.byTag.count('novel'),
    () => index.byTag.list('novel', { prefix: 'P' }),
    () => index.lent.keys([], { to: 'C' }),
    () => collect(index.titlesByAuthor.iterate('Austen')),
  ];

  const operations = await profile(store, '', async () => {
    for (const lookUp of lookups) await lookUp();
    await Promise.all([...lookups, ...lookups].map((lookUp) => lookUp()));
  });
  const reads = operations.filter(({ planSummary }) => planSummary);
  expect(reads.filter(({ ns }) => ns.includes('books')).length).toBeGreaterThan(2 * lookups.length);
  for (const { ns, planSummary, keysExamined = 0, docsExamined = 0, hasSortStage, command } of reads) {
    const read = `${ns} ${JSON.stringify(command)}`;
    if (command.getMore || command.pipeline?.[0]?.$changeStream) continue;
    expect(planSummary, read).not.toContain('COLLSCAN');
    expect(Math.max(keysExamined, docsExamined), read).toBeLessThan(50);
    expect(hasSortStage, read).toBeUndefined();
  }

  const client = new MongoClient(store);
  onTestFinished(() => client.close());
  const collections = (await client.db().collections()).filter((each) => each.collectionName !== 'system.profile');
  expect(collections.length).toBeGreaterThan(7);
  for (const collection of collections) {
    expect((await collection.indexes()).map(({ key }) => Object.keys(key))).toEqual([['_id']]);
  }
});
