import { MongoClient } from 'mongodb';
import { expect, onTestFinished } from 'vitest';

/** What MongoDB's profiler saw of some work on the collections whose names hold the text. */
export async function profile(url: string, text: string, work: () => Promise<unknown>) {
  const client = new MongoClient(url);
  onTestFinished(() => client.close());
  const db = client.db();
  await db.createCollection('system.profile', { capped: true, size: 16_000_000 });
  await db.command({ profile: 2 });
  await work();
  // The profiler's latest records may not be readable at once. They are when a later one is.
  await db.collection('end').findOne();
  const ends = () => db.collection('system.profile').countDocuments({ ns: `${db.databaseName}.end` });
  await expect.poll(ends, { timeout: 30_000 }).toBeGreaterThan(0);
  await db.command({ profile: 0 });
  const operations = await db
    .collection('system.profile')
    .find({ ns: { $regex: `indextable\\..*${text}` } })
    .toArray();
  await db.collection('system.profile').drop();
  return operations;
}
