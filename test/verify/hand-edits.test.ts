import type { Activity, AppOptions } from 'indextable';
import { MongoClient, type Collection, type Document } from 'mongodb';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openApp } from '../support/apps.js';
import { eventually } from '../support/outcomes.js';
import { mongodb } from '../support/stores.js';
import { expectExact, keepWriting, repeatedly } from '../workers/expectations.js';
import { add, dealt, statusOf, tableOf, talliesWith } from '../workers/tallies.js';

type Table = Collection<Document & { _id: string }>;
type Tables = Record<'rows' | 'byKind' | 'byLast', Table>;

/** Ten rows, of which row n has `last` n + 1. */
async function openTallies(options?: AppOptions) {
  const store = mongodb.fresh();
  const app = await openApp(talliesWith({ partitions: 2 }), { ...options, store });
  const client = new MongoClient(store, { writeConcern: { w: 'majority' } });
  onTestFinished(() => client.close());
  await app.import(dealt(10, 10));
  await expectExact(app);
  const tables = async () => {
    const { rows, indexes } = (await statusOf(app)).tables!;
    const named = Object.entries({ rows, ...indexes }).map(([name, table]) => [name, client.db().collection(table)]);
    return Object.fromEntries(named) as Tables;
  };
  const dump = async () =>
    Promise.all(Object.values(await tables()).map((table) => table.find().sort({ _id: 1 }).toArray()));
  return { app, tables: await tables(), dump };
}

const stranger = { kind: 'tally', count: 1, total: 4, last: 4 };
const edits: [string, (tables: Tables) => Promise<unknown>, kind: string, index: string | null, id: string][] = [
  ['a deleted entry', ({ byLast }) => byLast.deleteOne({ id: '3' }), 'missing', 'byLast', '3'],
  [
    'a changed copy',
    ({ byKind }) => byKind.updateOne({ id: '3' }, { $set: { 'row.total': 0 } }),
    ...(['different', 'byKind', '3'] as const),
  ],
  [
    'an entry that names another row',
    ({ byLast }) => byLast.updateOne({ id: '3' }, { $set: { id: '7' } }),
    ...(['different', 'byLast', '3'] as const),
  ],
  ['an added entry', ({ byLast }) => byLast.insertOne({ _id: "#p500:4 '7 ", id: '7', key: 4 }), 'extra', 'byLast', '7'],
  ['a deleted row', ({ rows }) => rows.deleteOne({ _id: '3' }), 'missing', null, '3'],
  ['a changed row', ({ rows }) => rows.updateOne({ _id: '3' }, { $set: { 'row.last': 9 } }), 'different', null, '3'],
  ['a mangled row', ({ rows }) => rows.replaceOne({ _id: '3' }, { row: 'gone' }), 'different', null, '3'],
  [
    'a row marked parked',
    ({ rows }) => rows.updateOne({ _id: '3' }, { $set: { parked: true } }),
    'different',
    null,
    '3',
  ],
  ['an added row', ({ rows }) => rows.insertOne({ _id: 'x', row: stranger, position: 'a1' }), 'extra', null, 'x'],
];

describe.runIf(mongodb.available)('edits made by hand in MongoDB', () => {
  test.for(edits)('%s is found, misleads no lookup, and is repaired', async ([, edit, kind, index, id]) => {
    const { app, tables, dump } = await openTallies();
    const before = await dump();
    await edit(tables);
    const edited = await dump();

    const report = await app.verify('tallies');
    expect(report).toMatchObject({ ok: false, repaired: 0 });
    expect(report.differences).toContainEqual(expect.objectContaining({ kind, index, id }));
    const places = report.differences.map(({ index, key }) => `${index} ${key}`);
    expect(places).toEqual([...new Set(places)]);
    expect(await dump()).toEqual(edited);
    for (const found of (await tableOf(app).index.byLast.list(4)).items) expect(found.row.last).toBe(4);

    expect((await app.verify('tallies', { repair: true })).repaired).toBeGreaterThan(0);
    expect(await dump()).toEqual(before);
  });

  test('after all of them at once, a repair leaves what a rebuild makes', async () => {
    const { app, tables, dump } = await openTallies();
    for (const [, edit] of edits) await edit(tables);
    await tables.byKind.deleteMany({});
    await app.verify('tallies', { repair: true });
    expect(await app.verify('tallies')).toMatchObject({ ok: true, rows: 10, entries: 20 });
    await app.import([add(3, 50)]);
    await expectExact(app);
    const repaired = await dump();
    await app.rebuild('tallies');
    expect(await dump()).toEqual(repaired);
  });

  test('a repair under writes never puts back an older row', async () => {
    const { app, tables } = await openTallies();
    const stopWriting = keepWriting(app, 10);
    let highest = 0;
    const stopReading = repeatedly(async () => {
      const { count } = (await tableOf(app).get(3))!.row;
      expect(count).toBeGreaterThanOrEqual(highest);
      highest = count;
    });
    let repaired = 0;
    for (let round = 0; round < 3; round++) {
      await tables.rows.updateMany({}, { $set: { 'row.total': -1 } });
      await tables.byLast.deleteMany({});
      await tables.rows.insertOne({ _id: 'x', row: stranger, position: 'a1' });
      repaired += (await app.verify('tallies', { repair: true })).repaired;
    }
    await Promise.all([stopWriting(), stopReading()]);
    expect(repaired).toBeGreaterThanOrEqual(3);
    await expectExact(app);
  });

  test('the periodic job heals a deleted entry unaided, and a row too if it replays', async () => {
    for (const replay of [false, true]) {
      const heard: Activity[] = [];
      const { app, tables, dump } = await openTallies({ repair: { every: 500, replay } });
      app.activity.subscribe((activity) => heard.push(activity));
      const before = await dump();
      await (replay ? tables.rows.deleteOne({ _id: '3' }) : tables.byLast.deleteOne({ id: '3' }));
      await eventually(async () => expect(await dump()).toEqual(before));
      await eventually(() => expect(heard).toContainEqual(expect.objectContaining({ type: 'repaired' })));
      await app.close();
    }
  });
});
