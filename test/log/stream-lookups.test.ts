import type { App } from 'indextable';
import { describe, expect, test } from 'vitest';
import { STREAMS } from '../../src/log/built-in/stream-chunks.js';
import { openApp } from '../support/apps.js';
import { commandsOnly, user } from '../support/domain.js';
import { times } from '../support/outcomes.js';
import { around } from '../support/store-spies.js';
import { stores, type TestStore } from '../support/stores.js';
import { registerMany } from './backups.js';

/** An app that knows none of the log's first streams, and has met nothing but new ones. */
async function afterNewStreams(kind: TestStore) {
  const target = kind.fresh();
  const writer = (await openApp(commandsOnly, { store: target })) as App;
  await registerMany(writer, 'old');
  await registerMany(writer, 'recent');
  await writer.close();
  const app = (await openApp(commandsOnly, { store: target })) as App;
  for (const id of times(20, (at) => `new${at}`)) await app.load(user, id);
  return { app, store: await kind.open(target) };
}

describe.for(stores.filter(({ available }) => available))('on the $name store', (kind) => {
  test('new streams are looked up by key, and old ones in one read', async () => {
    const { app } = await afterNewStreams(kind);
    const reads: string[] = [];
    around('get', (proceed, { name }) => (name === STREAMS.name && reads.push('get'), proceed()));
    around('scan', (proceed, { name }) => (name === STREAMS.name && reads.push('scan'), proceed()));

    expect(await app.load(user, 'new')).toEqual({ state: null, revision: -1 });
    expect(reads.splice(0)).toEqual(['get']);
    expect(await app.load(user, 'old0')).toEqual({ state: { email: 'old0@x' }, revision: 0 });
    expect(reads.splice(0)).toEqual(['get', 'scan']);
    expect(await app.load(user, 'old1')).toEqual({ state: { email: 'old1@x' }, revision: 0 });
    expect(reads.splice(0)).toEqual(['scan']);
  });

  test('an old stream is not taken for one more new one when the stream table is gone', async () => {
    const { app, store } = await afterNewStreams(kind);
    await store.dropTable(STREAMS.name);
    await store.createTables([STREAMS]);
    expect(await app.load(user, 'old0')).toEqual({ state: { email: 'old0@x' }, revision: 0 });
  });
});
