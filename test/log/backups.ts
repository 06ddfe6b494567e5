import type { App } from 'indextable';
import pMap from 'p-map';
import { expect } from 'vitest';
import type { Item, Store, Table } from '../../src/store/store.js';
import { TableReader } from '../../src/store/table-reader.js';
import { everything } from '../store/fixtures.js';
import { collect } from '../support/apps.js';
import { user } from '../support/domain.js';
import { expectError, times } from '../support/outcomes.js';

export async function itemsOf(store: Store, table: Table): Promise<Item[]> {
  const all: Item[] = [];
  for await (const items of new TableReader(store, table).inChunks(everything)) all.push(...items);
  return all;
}

/** Gives the function that puts the tables back as they are now. */
export async function backUp(store: Store, ...tables: Table[]): Promise<() => Promise<void>> {
  const saved = await Promise.all(tables.map((table) => itemsOf(store, table)));
  return async () => {
    for (const table of tables) await store.dropTable(table.name);
    await store.createTables(tables);
    for (const [at, table] of tables.entries()) await store.load(table, saved[at]!);
  };
}

/** So many users that the first are certain to have been copied to the stream table. */
export async function registerMany(app: App, prefix: string): Promise<void> {
  const ids = times(2_200, (at) => prefix + at);
  await pMap(ids, (id) => app.dispatch('Register', { id, email: `${id}@x` }), { concurrency: 100 });
}

/** Each of the ids has one event, whose stream loads, and the log finds no fault in itself. */
export async function expectWhole(app: App, ids: readonly string[]): Promise<void> {
  const streams = (await collect(app.export())).map(({ stream }) => stream.slice('user-'.length));
  const inLog = new Set(streams);
  expect(inLog.size).toBe(streams.length);
  expect(ids.filter((id) => !inLog.has(id))).toEqual([]);
  await pMap(streams, (id) => expectRegistered(app, id), { concurrency: 100 });
  expect(await app.verifyLog()).toMatchObject({ faults: [] });
}

export async function expectRegistered(app: App, id: string): Promise<void> {
  await expectError(app.dispatch('Register', { id: `thief ${id}`, email: `${id}@x` }), 'duplicate-key');
  await expectError(app.dispatch('Register', { id, email: null }), 'rejected');
  expect(await app.load(user, id)).toEqual({ state: { email: `${id}@x` }, revision: 0 });
}
