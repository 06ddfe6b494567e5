import { MongoClient } from 'mongodb';
import { onTestFinished } from 'vitest';

/** What MongoDB's profiler saw of some work on the collections whose names hold the text. */
export async function profile(url: string, text: string, work: () => Promise<unknown>) {
  const client = new MongoClient(url);
  onTestFinished(() => client.close());
  const db = client.db();
  await db.createCollection('system.profile', { capped: true, size: 16_000_000 });
  await db.command({ profile: 2 });
  await work();
  await db.command({ profile: 0 });
  const operations = await db
    .collection('system.profile')
    .find({ ns: { $regex: `indextable\\..*${text}` } })
    .toArray();
  await db.collection('system.profile').drop();
  return operations;
}
