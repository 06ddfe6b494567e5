import { MongoClient } from 'mongodb';
import { expect, onTestFinished, test } from 'vitest';
import { collect, openApp } from '../support/apps.js';
import { startReplicaSet, withDatabase } from '../support/mongodb-servers.js';
import { eventually } from '../support/outcomes.js';
import { mongodb } from '../support/stores.js';
import { expectExact, repeatedly } from '../workers/expectations.js';
import { timeTakeover, VICTIMS } from '../workers/takeover.js';
import { add, dealt, talliesWith } from '../workers/tallies.js';

test.for(VICTIMS)('another process applies events within 10 s of a kill -9 of %s', async (victim, { annotate }) => {
  const ms = await timeTakeover(mongodb.fresh(), victim);
  await annotate(`${ms} ms`);
  expect(ms).toBeLessThan(10_000);
});

test('no acknowledged event is lost in a failover, though the URL says w=1&readPreference=secondary', async () => {
  const set = await startReplicaSet(3, { cacheGB: 0.25 });
  onTestFinished(() => set.stop());
  const store = `${withDatabase(set.url, 'failover')}&w=1&readPreference=secondary`;
  const app = await openApp(talliesWith(), { store });
  const acknowledged: number[] = [];
  const stopWriting = repeatedly((round) =>
    app.import([add(round % 5, round)]).then(
      () => acknowledged.push(round),
      (error) => expect(['unavailable', 'outcome-unknown']).toContain(error.code),
    ),
  );
  const progress = async ({ length } = acknowledged) =>
    eventually(() => expect(acknowledged.length).toBeGreaterThan(length + 10));

  // Whatever the primary takes from now on, it alone has, and a rollback will undo.
  await progress();
  const primary = await set.primary();
  const secondaries = set.members.filter((member) => member !== primary);
  const replicate = (mode: string) =>
    Promise.all(secondaries.map((each) => each.command({ configureFailPoint: 'stopReplProducer', mode })));
  const heartbeats = async () => Number((await primary.command({ serverStatus: 1 })).opcounters.update);
  await replicate('alwaysOn');
  const before = await heartbeats();
  await eventually(async () => expect(await heartbeats()).toBeGreaterThan(before));
  await primary.kill();
  await replicate('off');
  await progress();
  await stopWriting();

  const amounts = (await collect(app.export())).map(({ data }) => (data as { amount: number }).amount);
  expect(amounts.filter((amount) => acknowledged.includes(amount))).toEqual(acknowledged);
  await expectExact(app);
});

test('resuming, rebuilding and a new projection all work after the oplog has rolled over', async () => {
  const set = await startReplicaSet(1, { cacheGB: 1, oplogMB: 1, args: ['--syncdelay', '1'] });
  const client = new MongoClient(set.url);
  onTestFinished(() => client.close().then(set.stop));
  const store = withDatabase(set.url, 'rolled');
  const first = await openApp(talliesWith(), { store });
  await first.import(dealt(100, 10));
  await expectExact(first);
  await first.close();
  const writer = await openApp(talliesWith(), { store, workers: false });
  await writer.import(dealt(100, 20));

  const oplog = client.db('local').collection('oplog.rs');
  await eventually(async () => {
    await client
      .db('other')
      .collection('filler')
      .insertOne({ text: 'x'.repeat(200_000) });
    expect(await oplog.countDocuments({ ns: /^rolled\./ })).toBe(0);
  });

  const resumed = await openApp(talliesWith(), { store });
  await expectExact(resumed);
  await resumed.rebuild('tallies');
  await expectExact(resumed);
  await expectExact(await openApp(talliesWith({ version: 2, factor: 3 }), { store }), 3);
});
