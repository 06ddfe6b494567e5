import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { BSON, MongoClient, type Db, type Document } from 'mongodb';

const fileOf = (format: number, name: string) => new URL(`../fixtures/format-${format}/${name}.gz`, import.meta.url);

function save(format: number, name: string, content: string | Buffer): void {
  mkdirSync(new URL('.', fileOf(format, name)), { recursive: true });
  // A format's fixture is never replaced: that would hide a change to it.
  writeFileSync(fileOf(format, name), gzipSync(content, { level: 9 }), { flag: 'wx' });
}

async function withDb(url: string, work: (db: Db) => Promise<void>): Promise<void> {
  const client = new MongoClient(url);
  await work(client.db()).finally(() => client.close());
}

/** Copies a whole store to and from `test/fixtures`. */
export const savedStores = {
  embedded: {
    save: async (format: number, folder: string) => save(format, 'data.mdb', readFileSync(join(folder, 'data.mdb'))),
    restore: async (format: number, folder: string) =>
      writeFileSync(join(folder, 'data.mdb'), gunzipSync(readFileSync(fileOf(format, 'data.mdb')))),
  },
  mongodb: {
    save: (format: number, url: string) =>
      withDb(url, async (db) => {
        const dump: Record<string, Document[]> = {};
        for (const collection of await db.collections())
          dump[collection.collectionName] = await collection.find().toArray();
        save(format, 'mongodb.json', BSON.EJSON.stringify(dump, { relaxed: false }));
      }),
    restore: (format: number, url: string) =>
      withDb(url, async (db) => {
        const dump = BSON.EJSON.parse(String(gunzipSync(readFileSync(fileOf(format, 'mongodb.json')))), {
          relaxed: false,
        });
        for (const [name, documents] of Object.entries<Document[]>(dump)) {
          const collection = await db.createCollection(name);
          if (documents.length > 0) await collection.insertMany(documents);
        }
      }),
  },
};
