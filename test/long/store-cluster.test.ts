import { randomUUID } from 'node:crypto';
import { MongoClient } from 'mongodb';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { storeContract } from '../store/contract.js';
import { expectEvictionToUnblock } from '../store/eviction.js';
import { bump, checkpoints, entries, everything, getOne, numbered, rows, tables } from '../store/fixtures.js';
import { startCluster, withDatabase, type Cluster } from '../support/mongodb-servers.js';
import { mongodb } from '../support/stores.js';

describe('the MongoDB store through mongos', () => {
  let cluster: Cluster;
  const fresh = () => withDatabase(cluster.url, `test_${randomUUID()}`);
  beforeAll(async () => {
    cluster = await startCluster();
    return () => cluster.stop();
  });

  storeContract({ fresh, open: mongodb.open });

  it('shards each table as it asks', async () => {
    const client = new MongoClient(fresh());
    onTestFinished(() => client.close());
    const { databaseName } = client.db();
    const store = await mongodb.open(withDatabase(cluster.url, databaseName));
    await store.createTables(tables);
    await store.load(rows, numbered(300));

    const sharded = client.db('config').collection<{ _id: string; key: object }>('collections');
    const keys = await Promise.all(
      [rows, entries, checkpoints].map(({ name }) => sharded.findOne({ _id: `${databaseName}.${name}` })),
    );
    expect(keys.map((collection) => collection?.key)).toEqual([{ _id: 'hashed' }, { _id: 1 }, undefined]);
    const parts = await client
      .db()
      .collection(rows.name)
      .aggregate([{ $collStats: { count: {} } }])
      .toArray();
    expect(parts.filter(({ count }) => count > 0)).toHaveLength(3);
    await store.close();
  });

  it('never shows a reader a checkpoint that is ahead of the rows on other shards', async () => {
    const url = fresh();
    const [writer, reader] = [await mongodb.open(url), await mongodb.open(url)];
    await writer.createTables(tables);
    const write = async () => {
      for (let version = 0; version < 100; version++) {
        await writer.commit({
          guards: [bump(version || 'absent')],
          writes: [{ table: rows, inserts: numbered(10, `${version}/`) }],
        });
      }
    };
    const read = async () => {
      for (let version = 0; version < 100;) {
        version = Number((await getOne(reader, checkpoints, 'counter'))?.version ?? 0);
        expect(await reader.count(rows, everything)).toBeGreaterThanOrEqual(version * 10);
      }
    };
    await Promise.all([write(), read()]);
    await Promise.all([writer.close(), reader.close()]);
  });

  it('does not make idle shards write for each read', async () => {
    const store = await mongodb.open(fresh());
    await store.createTables(tables);
    await store.load(rows, numbered(200));
    const noOps = async () => {
      const statuses = await Promise.all(cluster.shards.map(({ members }) => members[0]!.command({ serverStatus: 1 })));
      return statuses.reduce((sum, { metrics }) => sum + metrics.commands.appendOplogNote.total, 0);
    };
    const before = await noOps();
    for (const { key, value } of numbered(200)) expect(await getOne(store, rows, key)).toEqual(value);
    expect((await noOps()) - before).toBeLessThan(20);
    await store.close();
  });

  it('evicts a process that was killed inside a transaction', async () => {
    const url = fresh();
    const store = await mongodb.open(url);
    await expectEvictionToUnblock(store, url);
    await store.close();
  });
});
