import { MongoClient, type MongoClientOptions } from 'mongodb';
import { describe, expect, onTestFinished, test } from 'vitest';
import { failure } from '../../src/store/mongodb/failures.js';
import { latest, openApp } from '../support/apps.js';
import { domain, users } from '../support/domain.js';
import { expectError } from '../support/outcomes.js';
import { mongodb } from '../support/stores.js';

function connect(url: string, options?: MongoClientOptions) {
  const client = new MongoClient(url, options);
  onTestFinished(() => client.close());
  return client.db();
}

/** Has the server refuse some commands of one client, as another service would. */
async function refusing(failCommands: string[], errorCode: number, skip = 0) {
  const url = mongodb.fresh();
  const [appName, admin] = [new URL(url.replace(/,[^/]*/, '')).pathname.slice(1), connect(url).admin()];
  const data = { failCommands, errorCode, appName, errorLabels: [] };
  await admin.command({ configureFailPoint: 'failCommand', mode: { skip }, data });
  onTestFinished(async () => void (await admin.command({ configureFailPoint: 'failCommand', mode: 'off' })));
  return connect(url, { appName });
}

describe.skipIf(!mongodb.available)('on MongoDB', () => {
  test.for<MongoClientOptions>([{ serverApi: { version: '1', strict: true } }, { maxPoolSize: 1 }])(
    'an app works with a client that has %j',
    async (options) => {
      const app = await openApp(domain, { store: connect(mongodb.fresh(), options) });
      await app.dispatch('Register', { id: 'u1', email: 'ada@example.com' });
      await app.rebuild(users);
      await app.dispatch('ChangeEmail', { id: 'u1', email: 'lovelace@example.com' });
      expect(await app.query(users).index.byEmail.get('lovelace@example.com', latest)).toMatchObject({ id: 'u1' });
      expect(await app.verify(users, { replay: true })).toMatchObject({ ok: true });
      expect(await app.status()).toMatchObject({ ok: true });
    },
  );

  test.for([
    ['retryable writes', 0],
    ['transactions across collections', 2],
  ] as const)('a service without %s is refused, each time', async ([lacks, skip]) => {
    const store = await refusing(['delete'], 115, skip);
    await expectError(openApp(domain, { store }), 'invalid-setup', `has no ${lacks}`);
    await expectError(openApp(domain, { store }), 'invalid-setup', 'which indextable needs');
  });
});

test.for(['Collection name too long. Max length is 95 bytes', 'Maximum BSON nesting depth of 50 exceeded'])(
  'an Atlas tier that says "%s" is not asked again for ever',
  (message) => {
    const error = Object.assign(new Error(message), { name: 'MongoServerError', code: 8000 });
    expect(failure('unavailable', error)).toMatchObject({ code: 'too-large', message: `MongoDB: ${message}` });
  },
);
