import { randomUUID } from 'node:crypto';
import { inspect } from 'node:util';
import { BSONRegExp, Long, MongoClient, ObjectId, type Document, type MongoClientOptions } from 'mongodb';
import { describe, expect, it, onTestFinished } from 'vitest';
import { openStore } from '../../src/store/mongodb/open-store.js';
import { FORMAT_VERSION } from '../../src/store/store.js';
import { hasMongodbPrograms } from '../support/mongodb-programs.js';
import { startStandalone } from '../support/mongodb-servers.js';
import { mongodb } from '../support/stores.js';
import { bump, entries, everything, getOne, guardedWrite, numbered, prefixed, rows, tables } from './fixtures.js';

function connect(url: string, options?: MongoClientOptions) {
  const client = new MongoClient(url, options);
  onTestFinished(() => client.close());
  return client.db();
}

const withOptions = (url: string, options: string) => `${url}${url.includes('?') ? '&' : '?'}${options}`;
const refusal = (words: string) => ({ code: 'invalid-setup', message: expect.stringContaining(words) });

describe('opening a MongoDB store', () => {
  it.skipIf(!hasMongodbPrograms())('refuses a standalone server, and names the default database', async () => {
    const server = await startStandalone();
    onTestFinished(() => server.stop());
    await expect(mongodb.open(server.url)).rejects.toMatchObject(refusal('--replSet'));
    await expect(mongodb.open(server.url)).rejects.toMatchObject(refusal(`${server.host}/indextable `));
  });

  it.each(['mongodb://ada:s3cret@', 'mongodb://ada:s3cret/x@y@/db', 'mongodb:/ada:s3cret@127.0.0.1:0'])(
    'refuses the malformed URL %s without showing it',
    async (url) => {
      const error = await mongodb.open(url).catch((error: unknown) => error);
      expect(error).toMatchObject(refusal('URL'));
      expect(inspect(error, { depth: 10 })).not.toContain('s3cret');
    },
  );
});

describe.skipIf(!mongodb.available)('a MongoDB store', () => {
  it('refuses bad credentials without showing them', async () => {
    const url = mongodb.fresh().replace(/\/\/([^/]*@)?/, '//nobody:s3cret@');
    const error = await mongodb.open(url).catch((error: unknown) => error);
    expect(error).toMatchObject(refusal('Authentication failed'));
    expect(inspect(error, { depth: 10 })).not.toContain('s3cret');
  });

  it('refuses a collection with a collation', async () => {
    const url = mongodb.fresh();
    const store = await mongodb.open(url);
    await connect(url).createCollection(rows.name, { collation: { locale: 'en', strength: 1 } });
    await expect(store.createTables([rows])).rejects.toMatchObject(refusal('collation'));
    await expect(mongodb.open(url)).rejects.toMatchObject(refusal('collation'));
  });

  it('records its format, and refuses a newer one', async () => {
    const url = mongodb.fresh();
    await mongodb.open(url);
    const format = connect(url).collection('indextable-format');
    expect(await format.findOneAndUpdate({}, { $inc: { version: 1 } })).toMatchObject({ version: FORMAT_VERSION });
    await expect(mongodb.open(url)).rejects.toMatchObject(refusal('Upgrade'));
  });

  it('works whatever the URL says', async () => {
    const store = await mongodb.open(
      withOptions(mongodb.fresh(), 'w=0&readPreference=secondary&readPreferenceTags=a:b'),
    );
    expect(await store.commit(guardedWrite('absent', { a: 1 }))).toBe('committed');
    expect(await store.commit({ guards: [bump('absent')] })).toBe('conflict');
    expect(await getOne(store, rows, 'row')).toEqual({ a: 1 });
  });

  it("takes no setting from a user's Db, and leaves it open", async () => {
    const url = withOptions(
      mongodb.fresh(),
      'w=1&journal=false&readPreference=secondaryPreferred&readConcernLevel=local',
    );
    const db = connect(url, {
      monitorCommands: true,
      promoteValues: false,
      raw: true,
      pkFactory: { createPk: () => 1 },
    });
    const store = await openStore(db, { processId: randomUUID() });
    await store.createTables(tables);
    const sent: Document[] = [];
    db.client.on('commandStarted', ({ command }) => sent.push(command));

    await store.commit({ guards: [bump('absent')] });
    await store.commit(guardedWrite(1, { n: 1 }));
    await store.load(entries, numbered(1));
    expect(await getOne(store, rows, 'row')).toStrictEqual({ n: 1 });
    await store.close();

    const durable = sent.filter(
      (command) => !command.find && (command.autocommit !== false || command.commitTransaction),
    );
    expect(durable.map(({ writeConcern }) => writeConcern)).toMatchObject(Array(3).fill({ w: 'majority', j: true }));
    expect(sent.at(-1)!.readConcern).toEqual({ level: 'majority', afterClusterTime: expect.anything() });
    expect(sent.map(({ $readPreference }) => $readPreference?.mode)).not.toContain('secondaryPreferred');
    expect(await db.command({ ping: 1 })).toMatchObject({ ok: 1 });
  });

  it('stores plain documents, and reads those that were edited by hand', async () => {
    const url = mongodb.fresh();
    const store = await mongodb.open(url);
    const collection = connect(url).collection<Document & { _id: string | number }>(rows.name);
    await store.load(rows, [{ key: 'a', value: { name: 'Ada', at: new Date(1), 'a.b': { _id: 1 } } }]);
    expect(await collection.findOne()).toEqual({ _id: 'a', name: 'Ada', at: new Date(1), '%a%002eb': { '%_id': 1 } });

    const foreign = {
      id: new ObjectId(),
      big: Long.MAX_VALUE,
      pattern: new BSONRegExp('(?i)a++'),
      link: { $ref: 'x', $id: 1 },
    };
    await collection.insertMany([{ _id: 7 }, { _id: 'b', small: Long.fromNumber(5), ...foreign }]);
    const [scanned] = await store.scan(rows, [{ ...everything, limit: 10 }]);
    expect(scanned!.items.map(({ key }) => key)).toEqual(['a', 'b']);
    const text = expect.any(String);
    expect(scanned!.items[1]!.value).toStrictEqual({ small: 5, id: text, big: text, pattern: text, link: text });
  });

  it('refuses a value that no document can hold, and writes nothing', async () => {
    const store = await mongodb.open();
    await store.createTables(tables);
    const writes = [
      { table: rows, inserts: [...numbered(300), { key: 'big', value: { text: 'é'.repeat(9_000_000) } }] },
    ];
    await expect(store.commit({ guards: [bump('absent')], writes })).rejects.toMatchObject({ code: 'too-large' });
    expect(await store.commit(guardedWrite('absent'))).toBe('committed');
    expect(await store.count(rows, everything)).toBe(1);
  });

  it('answers each read in one command, from the index alone', async () => {
    const url = mongodb.fresh();
    const db = connect(url);
    const store = await mongodb.open(url);
    const prefixes = Array.from({ length: 64 }, (_, at) => `\u0001é ${at}.[a]+(b)*{1}?^$\\ #\n`);
    await store.load(entries, [
      ...numbered(3_000, 'other/'),
      ...prefixes.flatMap((prefix) => numbered(2, `${prefix}/`)),
    ]);
    const scansOf = (names: string[], reverse: boolean) =>
      names.map((name) => ({ ...prefixed(name), limit: 101, reverse }));

    await db.createCollection('system.profile', { capped: true, size: 16 * 1024 * 1024 });
    await db.setProfilingLevel('all');
    await store.get(entries, ['other/0000001']);
    await store.get(
      entries,
      [...numbered(120, 'other/'), ...numbered(50_000, 'z')].map(({ key }) => key),
    );
    for (const reverse of [false, true]) {
      await store.scan(entries, scansOf(['other'], reverse));
      await store.scan(entries, scansOf(prefixes, reverse));
      await store.scan(entries, scansOf([...prefixes, 'a\\|b'], reverse));
    }
    await db.setProfilingLevel('off');

    const profile = await db
      .collection('system.profile')
      .find({ ns: `${db.databaseName}.${entries.name}` })
      .toArray();
    expect(profile.map(({ nreturned }) => nreturned)).toEqual([1, 120, 101, 128, 128, 101, 128, 128]);
    for (const { planSummary, hasSortStage, keysExamined } of profile) {
      expect(planSummary).toMatch(/IXSCAN|IDHACK/);
      expect(hasSortStage).toBeUndefined();
      expect(keysExamined).toBeLessThan(300);
    }
  });
});
