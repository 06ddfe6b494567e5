import { randomBytes } from 'node:crypto';
import { describe, expect, test, vi } from 'vitest';
import type { Commit, Store, Table } from '../../src/store/store.js';
import { bump, checkpoints, everything, getOne, numbered, rows } from '../store/fixtures.js';
import { freshStore, openPort, requestsOf, stallAfter } from './proxied.js';

const entries: Table = { name: 'indextable.entries', spread: 'none', reversed: 'often', leads: true };
const tables = [rows, entries, checkpoints];
const IDS = ['a', 'b', 'c'];
const large = randomBytes(800_000).toString('base64');

interface Shape {
  readonly guards: readonly string[];
  readonly filler: number;
  readonly text: string;
}

const SMALL: Shape = { guards: ['counter'], filler: 0, text: '' };
const entryKeysAt = (version: number, { filler }: Shape) =>
  [...IDS, ...numbered(filler).map(({ key }) => key)].map((id) => `${version} ${id}`).sort();

/** Moves every row and entry on from one version to the next, as a batch of a projection does. */
function commitAfter(version: number, shape: Shape): Commit {
  const updates = IDS.map((key) => ({ key, value: { at: version + 1, text: key === 'a' ? shape.text : '' } }));
  const inserts = entryKeysAt(version + 1, shape).map((key) => ({ key, value: {} }));
  return {
    guards: shape.guards.map((key) => bump(version || 'absent', key)),
    writes: [
      { table: rows, updates },
      { table: entries, inserts, deletes: version > 0 ? entryKeysAt(version, shape) : [] },
    ],
  };
}

const versionIn = async (store: Store) => Number((await getOne(store, checkpoints, 'counter'))?.version);

async function entryKeysIn(store: Store, reverse = false) {
  const [scanned] = await store.scan(entries, [{ ...everything, limit: 1_000, reverse }]);
  return scanned!.items.map(({ key }) => key).sort();
}

async function expectWhole(store: Store, version: number, shape: Shape) {
  expect(await store.get(checkpoints, shape.guards)).toEqual(shape.guards.map(() => ({ version })));
  const stored = await store.get(rows, IDS);
  expect(stored.map((row) => row?.at)).toEqual(IDS.map(() => version));
  expect(stored[0]?.text === shape.text).toBe(true);
  for (const reverse of [false, true]) expect(await entryKeysIn(store, reverse)).toEqual(entryKeysAt(version, shape));
}

async function moveOn(store: Store, shape: Shape, times: number) {
  for (let done = 0; done < times;) {
    if ((await store.commit(commitAfter(await versionIn(store), shape))) === 'committed') done++;
  }
}

async function twoWriters(shape: Shape) {
  const place = freshStore();
  const route = await place.route();
  const [first, second] = [await openPort(route.store), await openPort(place.direct)];
  await first.createTables(tables);
  await first.commit(commitAfter(0, shape));
  return { place, route, first, second };
}

describe.for([
  { name: 'a batch', ...SMALL, filler: 60 },
  { name: 'more guards than one request holds', ...SMALL, guards: ['counter', ...numbered(100).map(({ key }) => key)] },
  { name: 'a value in pieces', ...SMALL, text: large },
])('$name', (shape) => {
  test('stops after each request in turn, another writer goes on, and it wakes without harm', async () => {
    const { place, route, first, second } = await twoWriters(shape);
    const outcomes = new Set<string>();
    for (let count = 0; ; count++) {
      await moveOn(first, shape, 1);
      const version = await versionIn(first);
      const { stalled, wake } = stallAfter(route, count);
      const commit = first.commit(commitAfter(version, shape));
      if (await Promise.race([commit, stalled])) {
        expect(count).toBeGreaterThan(5);
        wake();
        break;
      }

      // A reader meanwhile finds each row's entry, and a guard shows nothing that the tables lack.
      const [shown, keys, stored] = [await versionIn(second), await entryKeysIn(second), await second.get(rows, IDS)];
      for (const [at, id] of IDS.entries()) expect(keys).toContain(`${stored[at]?.at} ${id}`);
      for (const row of stored) expect(row?.at).toBeGreaterThanOrEqual(shown);

      await moveOn(second, shape, 1);
      wake();
      const outcome = await commit;
      outcomes.add(outcome);
      await expectWhole(second, version + (outcome === 'committed' ? 2 : 1), shape);
    }
    expect([...outcomes].sort()).toEqual(['committed', 'conflict']);

    await second.tidy();
    const kinds = (await place.entities()).map(({ rowKey }) => rowKey.split(':')[0]);
    expect(kinds.filter((kind) => kind === 'plan')).toEqual([]);
    expect(kinds.filter((kind) => kind === 'piece')).toHaveLength(shape.text ? 2 : 0);
  });
});

test('a writer that wakes late does not bring a dropped table back', async () => {
  const { place, route, first, second } = await twoWriters(SMALL);
  const { stalled, wake } = stallAfter(route, 1);
  const commit = first.commit(commitAfter(1, SMALL));
  await stalled;
  for (const { name } of [rows, entries]) await second.dropTable(name);
  const before = await place.tableNames();
  wake();
  expect(await commit).toBe('committed');
  await first.load(rows, numbered(1));
  await (await openPort(place.direct)).commit({ writes: [{ table: entries, inserts: numbered(1) }] });
  expect(await place.tableNames()).toEqual(before);
  expect(await second.listTables()).toEqual([checkpoints.name]);
});

describe('a commit that was cut short', () => {
  async function cutShort() {
    const { place, route } = await twoWriters(SMALL);
    const writer = await openPort(route.store, { retryMs: 0 });
    let transactions = 0;
    route.onRequest = ({ kind }) => (kind === 'transaction' && ++transactions > 2 ? 'lost-request' : undefined);
    await expect(writer.commit(commitAfter(1, SMALL))).rejects.toMatchObject({ code: 'outcome-unknown' });
    route.onRequest = () => undefined;
    return { place, writer };
  }

  test('is finished before its own writer is told of its guard', async () => {
    const { writer } = await cutShort();
    await expectWhole(writer, 2, SMALL);
  });

  test('is finished by a reader that has seen it stand still', async () => {
    const reader = await openPort((await cutShort()).place.direct, { readerMs: 200 });
    expect(await versionIn(reader)).toBe(1);
    await vi.waitFor(async () => expect(await versionIn(reader)).toBe(2), { timeout: 30_000 });
    await expectWhole(reader, 2, SMALL);
  });

  test('is finished by tidying up', async () => {
    const other = await openPort((await cutShort()).place.direct);
    await other.tidy();
    await expectWhole(other, 2, SMALL);
  });
});

test('a guard alone takes one request, and a batch two more than its transactions', async () => {
  const { route, first } = await twoWriters(SMALL);
  expect(await requestsOf(route, () => first.commit({ guards: [bump(1)] }))).toHaveLength(1);
  const writes = [{ table: entries, inserts: numbered(98) }];
  expect(await requestsOf(route, () => first.commit({ guards: [bump(2)], writes }))).toHaveLength(2 + 2);
});
