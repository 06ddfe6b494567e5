import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as current from 'indextable';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { everyItem, tablesOf, trace } from '../erasure/traces.js';
import { collect, latest, openApp } from '../support/apps.js';
import { expectError, times } from '../support/outcomes.js';
import { embedded, mongodb, stores } from '../support/stores.js';

type Library = typeof current;

const RELEASE = '5f54409';
const MARKER = 'zqxmarker';
const EMAILS = ['imported', 'filed', 'last'].map((age) => `${age}.${MARKER}@example.com`);
const [IMPORTED, FILED, LAST] = EMAILS as [string, string, string];
const GONE = { email: 'gone@example.com' };
const OTHERS = 6_000;

let released: Library;

beforeAll(async () => {
  const folder = embedded.fresh();
  execFileSync('tar', ['-x', '-C', folder], {
    input: execFileSync('git', ['archive', RELEASE], { maxBuffer: 2 ** 28 }),
  });
  symlinkSync(join(process.cwd(), 'node_modules'), join(folder, 'node_modules'));
  released = await import(join(folder, 'src/index.ts'));
});

/** The same definitions, for either release. */
function configOf({ defineAggregate, defineApp, defineEvents, defineProjection }: Library) {
  const [Email, Note, id] = [z.object({ email: z.string() }), z.object({ text: z.string() }), z.string()];
  const events = defineEvents({ EmailSet: Email, Noted: Note });
  const user = defineAggregate({
    ...{ name: 'user', events, state: Email, snapshotVersion: 1 },
    on: { EmailSet: (_, { data }) => data },
    unique: { email: { key: 'email', caseless: true } },
  })
    .command('SetEmail', {
      input: Email.extend({ id }),
      id: (input) => input.id,
      decide: (state, { email }) => (state?.email === email ? [] : [{ type: 'EmailSet', data: { email } }]),
    })
    .command('Note', {
      input: Note.extend({ id, count: z.int() }),
      id: (input) => input.id,
      decide: (_, { text, count }) => times(count, () => ({ type: 'Noted' as const, data: { text } })),
    });
  const users = defineProjection({
    ...{ name: 'users', version: 1, events, category: 'user', partitions: 2, row: Email },
    on: { EmailSet: (_, { data }) => data },
    indexes: { byEmail: { key: 'email', caseless: true } },
  });
  const mailboxes = defineProjection({
    ...{ name: 'mailboxes', version: 1, events, row: z.object({ seen: z.array(z.string()) }) },
    id: ({ data }) => [data.email, 'all'],
    on: { EmailSet: (row, { data }) => ({ seen: [...(row?.seen ?? []), data.email] }) },
  });
  const notes = defineProjection({
    ...{ name: 'notes', version: 1, events, category: 'user', onError: 'park', row: Note },
    on: {
      Noted: (_, { data }) => {
        if (data.text.startsWith('poison')) throw new Error(`Cannot keep "${data.text}"`);
        return data;
      },
    },
  });
  return defineApp({ aggregates: [user], projections: [users, mailboxes, notes] });
}

const config = configOf(current);
const NAMES = config.projections.map(({ name }) => name);

async function openOld(store: string) {
  const old = await released.createApp(configOf(released), { store });
  onTestFinished(() => old.close());
  return old;
}

/** Has 0.1.0 put the marker everywhere, both before the part of the log that it files by stream and after it. */
async function plant(store: string, keyed: string) {
  const old = await openOld(store);
  const setEmail = async (email: string) => {
    // The second appends nothing.
    for (const key of ['first', 'again']) {
      const options = { idempotencyKey: `${key} ${email.split('.')[0]} ${keyed}`, metadata: { keyed } };
      await old.dispatch('SetEmail', { id: 'ada', email }, options);
    }
  };
  await old.import([{ stream: 'user-ada', type: 'EmailSet', data: { email: IMPORTED } }]);
  await old.dispatch('SetEmail', { id: 'bo', email: 'bo@example.com' }, { idempotencyKey: 'bo' });
  await setEmail(FILED);
  await old.dispatch('Note', { id: 'ada', text: MARKER, count: 250 });
  await old.import(times(OTHERS - 300, (at) => ({ stream: `user-${at % 60}`, type: 'Noted', data: { text: '' } })));
  for (let at = 0; at < 300; at++) await old.dispatch('Note', { id: String(at % 60), text: '', count: 1 });
  // The generation that this replaces stays in the store.
  await old.rebuild('users');
  await setEmail(LAST);
  await old.dispatch('Note', { id: 'ada', text: `poison ${MARKER}`, count: 2 });
  for (const name of NAMES) await collect(old.query(name).scan(latest));
  await old.close();
}

async function openPlanted(store: string, keyed: string) {
  const find = trace(MARKER);
  await plant(store, keyed);
  const found = await find(store);
  expect(tablesOf(found)).toEqual(
    expect.arrayContaining(['log.pages', 'log.streams', 'mailboxes.rows', 'notes.notes', 'snapshots', 'users.rows']),
  );
  // These have only a hash of the marker.
  const hashed = found.filter((item) => item.includes('log.streams') && !item.includes(MARKER)).join();
  for (const kind of ['claim-', 'key-']) expect(hashed).toContain(kind);

  const app = await openApp(config, { store });
  const expectWhole = async (events: number) => {
    for (const name of NAMES) expect(await app.verify(name)).toMatchObject({ ok: true });
    expect(await app.verifyLog()).toMatchObject({ faults: [] });
    expect(await collect(app.readAll())).toHaveLength(events);
    expect(await collect(app.parked('notes').list())).toEqual([]);
    expect(await app.status()).toMatchObject({
      problems: [],
      projections: [2, 1, 1].map((generation) => ({ generation })),
    });
    expect(await find(store)).toEqual([]);
    await expectError(app.dispatch('SetEmail', { id: 'cy', email: 'bo@example.com' }), 'duplicate-key');
    await expectError(
      app.dispatch('SetEmail', { id: 'bo', ...GONE }, { idempotencyKey: 'bo' }),
      'idempotency-conflict',
    );
    for (const email of EMAILS) await app.dispatch('SetEmail', { id: 'cy', email });
  };
  return { app, expectWhole, traces: () => find(store) };
}

describe.for(stores.filter(({ available }) => available))('a $name store that 0.1.0 wrote', (kind) => {
  test('keeps neither a marker nor a hash of it after an erasure', async () => {
    const { app, expectWhole, traces } = await openPlanted(kind.fresh(), MARKER);

    expect(await app.erase('user-ada')).toMatchObject({ streams: [{ events: 255 }], dropped: [] });

    expect(await traces()).toEqual([]);
    expect(await collect(app.query('mailboxes').scan())).toEqual(
      ['all', 'bo@example.com'].map((id) => ({ id, row: { seen: ['bo@example.com'] } })),
    );
    await expectError(app.dispatch('SetEmail', { id: 'ada', ...GONE }), 'stream-deleted');
    await expectWhole(OTHERS + 1);
  });

  test('nor after a redaction, which leaves its idempotency keys used', async () => {
    const { app, expectWhole, traces } = await openPlanted(kind.fresh(), 'key');

    const redacted = await app.redact('user-ada', { EmailSet: GONE, Noted: { text: 'gone' } });

    expect(redacted).toMatchObject({ streams: [{ events: 255 }], dropped: [] });
    expect(await traces()).toEqual([]);
    expect((await app.query('notes').get('ada'))?.row).toEqual({ text: 'gone' });
    for (const key of ['first filed', 'again filed', 'first last', 'again last']) {
      await app.dispatch('SetEmail', { id: 'ada', email: LAST }, { idempotencyKey: `${key} key` });
    }
    expect((await app.load(config.aggregates[0]!, 'ada')).state).toEqual(GONE);
    await expectError(app.dispatch('SetEmail', { id: 'cy', ...GONE }), 'duplicate-key');
    await expectWhole(OTHERS + 256);
  });
});

test.runIf(mongodb.available)('erase and redact are refused while a worker of 0.1.0 runs', async () => {
  const store = mongodb.fresh();
  const old = await openOld(store);
  await old.dispatch('SetEmail', { id: 'ada', email: LAST });
  await old.query('users').get('ada', latest);
  const app = await openApp(config, { store });

  await expectError(app.erase('user-ada'), 'not-ready', /0\.1\.0.*Stop it first/);
  await expectError(app.redact('user-ada', { EmailSet: GONE }), 'not-ready', /0\.1\.0.*Stop it first/);

  expect((await app.status()).erasures).toEqual([]);
  await old.dispatch('Note', { id: 'ada', text: 'still here', count: 1 });
  expect(await collect(app.read('user-ada'))).toMatchObject([{ data: { email: LAST } }, { type: 'Noted' }]);
  await old.close();
  await app.erase('user-ada');
  expect((await everyItem(store)).join()).not.toContain(MARKER);
});
