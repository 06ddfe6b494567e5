import type { App } from 'indextable';
import { MongoClient, type Db, type Document } from 'mongodb';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { users } from '../../examples/shop/users.js';
import { everyItem } from '../erasure/traces.js';
import { bothExamples, expectLibraryAnswers, loadSampleData, sampleDataDir } from '../examples/answers.js';
import { collect, latest, openApp } from '../support/apps.js';
import { startCluster, withDatabase, type Cluster } from '../support/mongodb-servers.js';
import { times } from '../support/outcomes.js';

let cluster: Cluster;
beforeAll(async () => {
  cluster = await startCluster();
  return () => cluster.stop();
}, 300_000);

async function openOnCluster(name: string) {
  const client = new MongoClient(withDatabase(cluster.url, name), { monitorCommands: true });
  onTestFinished(() => client.close());
  return { db: client.db(), app: await openApp(bothExamples, { store: client.db() }) };
}

/** Does at once what the balancer does when a table has outgrown its shard. */
async function spread(db: Db, table: string) {
  const [admin, namespace] = [db.client.db('admin'), `${db.databaseName}.${table}`];
  const pipeline = [{ $bucketAuto: { groupBy: '$_id', buckets: cluster.shards.length } }];
  const starts = (await db.collection(table).aggregate(pipeline).toArray()).map(({ _id }) => ({ _id: _id.min }));
  for (const middle of starts.slice(1)) await admin.command({ split: namespace, middle });
  for (const [at, find] of starts.entries()) {
    await admin.command({ moveChunk: namespace, find, to: cluster.shards[at]!.name });
  }
}

async function spreadEverything(db: Db, app: App<unknown>) {
  for (const { tables } of (await app.status()).projections) {
    for (const index of Object.values(tables!.indexes)) await spread(db, index);
    for (const table of [tables!.rows, ...Object.values(tables!.indexes)]) {
      const { executionStats } = await db.collection(table).find().explain('executionStats');
      const holders = executionStats.executionStages.shards.filter(({ nReturned }: Document) => nReturned > 0);
      expect(holders, table).toHaveLength(3);
    }
  }
}

async function shardsVisitedBy(db: Db, { find, filter, sort, hint, min, max }: Document): Promise<string[]> {
  const explain = { find, filter, ...(sort && { sort, hint }), ...(min && { min, max }) };
  const { queryPlanner } = await db.command({ explain, verbosity: 'queryPlanner' });
  return queryPlanner.winningPlan.shards.map(({ shardName }: Document) => shardName);
}

describe('on a cluster of three shards', () => {
  test.runIf(sampleDataDir)('both examples give their answers, before and after a rebuild', async () => {
    const { db, app } = await openOnCluster('examples');
    await loadSampleData(app);
    await expectLibraryAnswers(app);
    await spreadEverything(db, app);
    await expectLibraryAnswers(app);
    expect((await app.verify(users)).ok).toBe(true);

    await app.rebuild(bothExamples.projections);
    for (const { generation } of (await app.status()).projections) expect(generation).toBeGreaterThan(1);
    await spreadEverything(db, app);
    await expectLibraryAnswers(app);
  });

  test('a lookup by email visits one shard a hop, where a native index visits all three', async () => {
    const { db, app } = await openOnCluster('lookups');
    const profile = (at: number) => ({ email: `user${at}@example.com`, name: `User ${at}`, city: 'London' });
    await app.import(times(300, (at) => ({ stream: `user-${at}`, type: 'UserRegistered', data: profile(at) })));
    expect(await collect(app.query(users).scan(latest))).toHaveLength(300);
    const { rows, indexes } = (await app.status()).projections[0]!.tables!;
    await spread(db, indexes.byEmail!);

    let finds: Document[] = [];
    db.client.on(
      'commandStarted',
      ({ command }) => [rows, indexes.byEmail].includes(command.find) && finds.push(command),
    );
    const visited = [new Set<string>(), new Set<string>()];
    for (let at = 5; at < 300; at += 10) {
      finds = [];
      expect((await app.query(users).index.byEmail.get(profile(at).email))?.id).toBe(String(at));
      expect(finds.map(({ find }) => find)).toEqual([indexes.byEmail, rows]);
      for (const [hop, find] of finds.entries()) {
        const shards = await shardsVisitedBy(db, find);
        expect(shards).toHaveLength(1);
        visited[hop]!.add(shards[0]!);
      }
    }
    expect(visited.map(({ size }) => size)).toEqual([3, 3]);

    await db.collection(rows).createIndex({ 'row.email': 1 });
    expect(await shardsVisitedBy(db, { find: rows, filter: { 'row.email': profile(5).email } })).toHaveLength(3);

    // One transaction now spans shards.
    const { position } = await app.dispatch('ChangeEmail', { userId: '1', email: 'zed@example.com' });
    const found = await app.query(users).index.byEmail.get('zed@example.com', { ...latest, waitFor: position });
    expect(found?.id).toBe('1');
    expect((await app.verify(users)).ok).toBe(true);

    await app.erase('user-2');
    await spread(db, 'indextable.log.streams');
    await app.erase('user-1');
    expect((await everyItem(db)).filter((item) => /zed@|user[12]@/.test(item))).toEqual([]);
    await app.dispatch('ChangeEmail', { userId: '3', email: 'zed@example.com' });
    expect((await app.verify(users)).ok).toBe(true);
  });
});
