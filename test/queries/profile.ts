import { randomUUID } from 'node:crypto';
import { MongoClient } from 'mongodb';
import { expect, onTestFinished } from 'vitest';

/** What MongoDB's profiler saw of some work on the collections whose names hold the text. */
export async function profile(url: string, text: string, work: () => Promise<unknown>) {
  const client = new MongoClient(url);
  onTestFinished(() => client.close());
  const db = client.db();
  // Never dropped: a command that began while the profiler was on would bring it back, at a smaller size.
  if (!(await db.listCollections({ name: 'system.profile' }).hasNext())) {
    await db.createCollection('system.profile', { capped: true, size: 16_000_000 });
  }
  const records = db.collection('system.profile');
  const earlier = await records.countDocuments();
  await db.command({ profile: 2 });
  await work();
  // The profiler's latest records may not be readable at once. They are when a later one is.
  const end = db.collection(randomUUID());
  await end.findOne();
  await expect.poll(() => records.countDocuments({ ns: end.namespace }), { timeout: 30_000 }).toBeGreaterThan(0);
  await db.command({ profile: 0 });
  const wanted = new RegExp(`indextable\\..*${text}`);
  return (await records.find().skip(earlier).toArray()).filter(({ ns }) => wanted.test(ns));
}
