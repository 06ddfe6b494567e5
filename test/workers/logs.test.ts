import { MongoClient } from 'mongodb';
import { expect, onTestFinished, test } from 'vitest';
import { latest, openApp } from '../support/apps.js';
import { freshLogServer } from '../support/logs.js';
import { eventually, expectError } from '../support/outcomes.js';
import { embedded, mongodb } from '../support/stores.js';
import { expectExact } from './expectations.js';
import { add, dealt, statusOf, tableOf, talliesWith } from './tallies.js';

async function expectMismatchUntilRebuilt(options: { store: string; log?: string }) {
  const app = await openApp(talliesWith(), options);
  await app.import(dealt(50, 3));
  await eventually(async () => expect((await statusOf(app)).failure?.code).toBe('log-mismatch'));
  await expectError(tableOf(app).get(0, latest), 'halted', 'this log does not hold');
  await expectError(app.verify('tallies', { repair: true }), 'log-mismatch');

  await app.rebuild('tallies');
  await app.import([add(0)]);
  await expectExact(app);
  expect((await app.status()).problems).toEqual([]);
}

test('a store that is given another log halts, says so, and is put right by a rebuild', async () => {
  const store = embedded.fresh();
  const before = await openApp(talliesWith(), { store });
  await before.import(dealt(20, 10));
  await expectExact(before);
  await before.close();

  await expectMismatchUntilRebuilt({ store, log: (await freshLogServer()).url });
});

test.runIf(mongodb.available)('so does one whose log went back to an older backup and has grown since', async () => {
  const store = mongodb.fresh();
  const before = await openApp(talliesWith(), { store });
  await before.import(dealt(10, 10));
  await before.import(dealt(10, 10));
  await expectExact(before);
  await before.close();

  const client = new MongoClient(store);
  onTestFinished(() => client.close());
  await client
    .db()
    .collection('indextable.log.pages')
    .deleteMany({ first: { $gt: 10 } });
  await expectMismatchUntilRebuilt({ store });
});
