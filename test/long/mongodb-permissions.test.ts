import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MongoClient } from 'mongodb';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { latest, openApp } from '../support/apps.js';
import { startCluster, startStandalone } from '../support/mongodb-servers.js';
import { eventually, expectError } from '../support/outcomes.js';
import { startChild } from '../workers/children.js';
import { expectExact } from '../workers/expectations.js';
import { timeTakeover } from '../workers/takeover.js';
import { add, dealt, tableOf, talliesWith } from '../workers/tallies.js';

const password = randomBytes(16).toString('hex');
const folder = mkdtempSync(join(tmpdir(), 'indextable-key-'));
const keyFile = join(folder, 'key');
writeFileSync(keyFile, password, { mode: 0o600 });
afterAll(() => rmSync(folder, { recursive: true }));
let host: string;
let root: MongoClient;

const urlOf = (user: string, database: string) =>
  `mongodb://${user}:${password}@${host}/${database}?directConnection=true&authSource=admin`;

async function createUser(user: string, role: string, db: string): Promise<string> {
  await root.db().command({ createUser: user, pwd: password, roles: [{ role, db }] });
  return urlOf(user, db);
}

beforeAll(async () => {
  const server = await startStandalone({ args: ['--replSet', 'rs0', '--keyFile', keyFile] });
  ({ host } = server);
  await server.command({ replSetInitiate: { _id: 'rs0', members: [{ _id: 0, host }] } });
  await eventually(() => server.command({ createUser: 'root', pwd: password, roles: ['root'] }));
  root = new MongoClient(urlOf('root', 'admin'));
  return () => root.close().then(() => server.stop());
});

test('readWrite on the database is enough for everything, and read for queries', async () => {
  const app = await openApp(talliesWith(), { store: await createUser('writer', 'readWrite', 'plain') });
  await app.import(dealt(100, 10));
  await app.rebuild('tallies');
  expect((await app.verify('tallies')).ok).toBe(true);
  expect((await app.status()).problems).toEqual([]);

  const reader = await openApp(talliesWith(), { store: await createUser('reader', 'read', 'plain'), workers: false });
  await app.import(dealt(10, 10));
  await expectExact(reader);
  await expectError(reader.import([add(0)]), 'unavailable', 'not authorized');
});

test("it also lets a process end a dead one's transaction, if both are the same user", async () => {
  const store = await createUser('shared', 'readWrite', 'shared');
  await timeTakeover(store, 'a worker inside a transaction');
});

test('a user that may not end transactions takes over all the same, and says so in the status', async () => {
  const store = await createUser('strict', 'readWrite', 'strict');
  const child = await startChild({ options: { store } });
  const app = await openApp(talliesWith(), { store, workers: 'standby' });
  await app.import(dealt(10, 2));
  await tableOf(app).get(0, latest);
  // As a hosted tier does that has no $currentOp.
  const data = { failCommands: ['aggregate'], errorCode: 13 };
  await root.db().command({ configureFailPoint: 'failCommand', mode: 'alwaysOn', data });
  await child.kill();

  await app.import(dealt(10, 2));
  await expectExact(app);
  await eventually(async () => expect((await app.status()).problems.join()).toContain('may not end its transactions'));
  await eventually(async () => expect((await app.status()).problems).toEqual([]));
});

test('through mongos, a user also needs to shard collections and to see operations', async () => {
  const cluster = await startCluster({ shards: 1, args: ['--keyFile', keyFile] });
  onTestFinished(() => cluster.stop());
  const as = (user: string) => `mongodb://${user}:${password}@${new URL(cluster.url).host}/shop?authSource=admin`;
  const [anonymous, admin] = [new MongoClient(cluster.url), new MongoClient(as('root'))];
  onTestFinished(async () => void (await Promise.all([anonymous.close(), admin.close()])));
  await anonymous.db('admin').command({ createUser: 'root', pwd: password, roles: ['root'] });
  const privileges = [
    { resource: { db: 'shop', collection: '' }, actions: ['enableSharding'] },
    { resource: { cluster: true }, actions: ['inprog'] },
  ];
  await admin.db('admin').command({ createRole: 'shop', privileges, roles: [{ role: 'readWrite', db: 'shop' }] });
  await admin.db('admin').command({ createUser: 'shop', pwd: password, roles: ['shop'] });

  await timeTakeover(as('shop'), 'a worker inside a transaction');
});
