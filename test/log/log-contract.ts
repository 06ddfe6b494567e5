import { randomUUID } from 'node:crypto';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { BEGINNING, NO_STREAM, type Bookmark, type EventLog } from '../../src/log/event-log.js';
import { isPosition, numbersOf, START, toPosition } from '../../src/log/position.js';
import { append, batchesOf, collect, follower, followFor, idsOf, newEvent, newEvents, newStream } from './events.js';

type Open = () => Promise<EventLog>;

const PATIENCE = { timeout: 30_000 };

/**
 * What every log does. `prepare` runs before each test, and gives a way to open one log any number of times.
 * That log may already hold events, but nothing else writes to it meanwhile.
 */
export function logContract(prepare: () => Promise<Open>): void {
  let open: Open;
  let log: EventLog;
  let start: Bookmark;
  let stream: string;

  beforeEach(async () => {
    const openOne = await prepare();
    open = async () => {
      const opened = await openOne();
      onTestFinished(() => opened.close());
      return opened;
    };
    log = await open();
    start = await log.head();
    stream = newStream();
  });

  const readNew = async () => collect(log.read(start.position, (await log.head()).position));

  describe('appending', () => {
    test('numbers a stream from zero, and tells where the last event landed', async () => {
      const first = await append(log, stream, newEvents(1), NO_STREAM);
      const second = await append(log, stream, newEvents(2), 0);
      const events = await collect(log.readStream(stream));

      expect([first.revision, second.revision]).toEqual([0, 2]);
      expect(events.map(({ revision }) => revision)).toEqual([0, 1, 2]);
      expect([events[0]?.position, events[2]?.position]).toEqual([first.position, second.position]);
      expect(events.every(({ position }) => isPosition(position))).toBe(true);
    });

    test.each([NO_STREAM, 0, 2])('refuses to expect revision %i of a stream that is at 1', async (expected) => {
      await append(log, stream, newEvents(2));
      expect(await log.append([{ stream, expected, events: newEvents(1) }])).toBe('conflict');
      expect(await readNew()).toHaveLength(2);
    });

    test('refuses to expect revision 0 of a missing stream', async () => {
      expect(await log.append([{ stream, expected: 0, events: newEvents(1) }])).toBe('conflict');
      expect(await log.lastEvent(stream)).toBeUndefined();
    });

    test('lets one of several writers win a revision', async () => {
      const writers = [log, await open()];
      const attempts = newEvents(10).map((event, n) =>
        writers[n % 2]!.append([{ stream, expected: NO_STREAM, events: [event] }]),
      );
      expect((await Promise.all(attempts)).filter((result) => result !== 'conflict')).toHaveLength(1);
      expect(await readNew()).toHaveLength(1);
    });

    test('takes every writer that expects any revision, once each', async () => {
      const writers = [log, await open()];
      const events = newEvents(10);
      const results = await Promise.all(events.map((event, n) => append(writers[n % 2]!, stream, [event])));

      expect(results.map(({ revision }) => revision).sort()).toEqual([...events.keys()]);
      expect(idsOf(await readNew()).sort()).toEqual(idsOf(events).sort());
    });

    test('keeps the order of many parts, across streams', async () => {
      const parts = newEvents(200).map((event, n) => ({ stream: `${stream}.${n % 7}`, events: [event] }));
      const result = await log.append(parts.map((part) => ({ ...part, expected: 'any' })));
      const events = await readNew();

      expect(idsOf(events)).toEqual(idsOf(parts.flatMap((part) => part.events)));
      expect(result).toMatchObject({ position: events.at(-1)?.position, revision: 28 });
    });

    test('writes neither a part that conflicts nor the later ones', async () => {
      const result = await log.append([
        { stream, expected: 4, events: newEvents(1) },
        { stream: newStream(), expected: 'any', events: newEvents(1) },
      ]);
      expect(result).toBe('conflict');
      expect(await readNew()).toEqual([]);
    });
  });

  describe('an event', () => {
    test('reads the same from its stream, a range and a subscription', async () => {
      const data = JSON.parse('{"text":"\\u0000é😀\\ud800","list":[1.5,null,{}],"__proto__":{"a":1}}') as unknown;
      const event = newEvent(data, { type: 'Größe.changed', metadata: '{"by":"ada"}' });
      const name = `${stream}/ü 😀`;
      const { position } = await append(log, name, [event]);
      const [read] = await readNew();

      expect(read).toMatchObject({ id: event.id, stream: name, revision: 0, position, type: event.type, version: 1 });
      expect(JSON.stringify(read?.data)).toBe(event.data);
      expect(read?.metadata).toEqual({ by: 'ada' });
      expect(Math.abs(read!.recordedAt - Date.now())).toBeLessThan(600_000);
      expect(await followFor(log, start, 1)).toEqual([{ ...read, bytes: expect.any(Number) }]);
      const inStream = { ...read, bytes: expect.any(Number) };
      expect([await log.lastEvent(name), ...(await collect(log.readStream(name)))]).toEqual([inStream, inStream]);
    });

    test.each([undefined, { by: 'ada' }, { indextable: { version: 9 } }])(
      'keeps its version and an imported time apart from the metadata %j',
      async (own) => {
        const metadata = JSON.stringify(own);
        await append(log, stream, [newEvent({}, { version: 3, recordedAt: 0, metadata }), newEvent({}, { metadata })]);
        const [imported, plain] = await readNew();

        expect([imported?.version, imported?.recordedAt, plain?.version]).toEqual([3, 0, 1]);
        expect([imported?.metadata, plain?.metadata]).toStrictEqual([own ?? {}, own ?? {}]);
      },
    );

    test.each([null, 0, false, '', 'text', [1]].map((data) => ({ data })))('may hold $data', async ({ data }) => {
      await append(log, stream, [newEvent(data)]);
      expect((await log.lastEvent(stream))?.data).toStrictEqual(data);
    });

    test('tells roughly how large it is', async () => {
      await append(log, stream, [newEvent({ parts: [{ text: 'x'.repeat(100_000) }] })]);
      const [event] = await readNew();
      expect(event?.bytes).toBeGreaterThan(50_000);
      expect(event?.bytes).toBeLessThan(250_000);
    });
  });

  describe('reading', () => {
    test('finds nothing in a missing stream, even if its name starts another', async () => {
      await append(log, `${stream}1`, newEvents(1));
      expect(await batchesOf(log.readStream(stream))).toEqual([]);
      expect(await log.lastEvent(stream)).toBeUndefined();
    });

    test('starts a stream at a revision', async () => {
      const events = newEvents(5);
      await append(log, stream, events);
      expect(idsOf(await collect(log.readStream(stream, { from: 3 })))).toEqual(idsOf(events.slice(3)));
      expect(await batchesOf(log.readStream(stream, { from: 5 }))).toEqual([]);
    });

    test('gives a range without its start and with its end, even inside one append', async () => {
      await append(log, stream, newEvents(5));
      const events = await readNew();
      const [from, to] = [events[1]!.position, events[3]!.position];

      expect(idsOf(await collect(log.read(from, to)))).toEqual(idsOf(events.slice(2, 4)));
      expect(await batchesOf(log.read(to, to))).toEqual([]);
      expect(await batchesOf(log.read(START, START))).toEqual([]);
      expect([undefined, 2]).toContain(log.distance(from, to));
    });

    test('gives a long stream whole, in order, in batches that are never empty', async () => {
      const events = newEvents(10_500);
      for (let n = 0; n < events.length; n += 2_100) await append(log, stream, events.slice(n, n + 2_100), n - 1);

      for (const source of [log.readStream(stream), log.read(start.position, (await log.head()).position)]) {
        const batches = await batchesOf(source);
        const read = batches.flat();
        expect(batches.every((batch) => batch.length > 0)).toBe(true);
        expect(idsOf(read)).toEqual(idsOf(events));
        expect(read.every(({ position }, n) => position > (read[n - 1]?.position ?? START))).toBe(true);
      }
    });

    test('sees at once what another writer was told is written', async () => {
      const other = await open();
      for (let revision = 0; revision < 5; revision++) {
        const { id, position } = await append(other, stream, newEvents(1), revision - 1);
        expect(await log.head()).toEqual({ id, position });
        expect(await log.lastEvent(stream)).toMatchObject({ id, revision });
      }
    });
  });

  describe('a bookmark', () => {
    test('belongs to the log at its beginning and at each event', async () => {
      await append(log, stream, newEvents(3));
      const bookmarks = [BEGINNING, ...(await readNew())];
      expect(await Promise.all(bookmarks.map((bookmark) => log.contains(bookmark)))).toEqual([true, true, true, true]);
    });

    test('does not belong with another id, beyond the end, or in the form of another kind of log', async () => {
      const { id, position } = await append(log, stream, newEvents(1));
      const numbers = numbersOf(position);
      const strangers = [
        { position, id: randomUUID() },
        { position: numbers.map((number) => toPosition(number + 1_000_000n)).join(''), id },
        { position: toPosition(numbers[0]!).repeat(3 - numbers.length), id: randomUUID() },
      ];
      for (const stranger of strangers) {
        expect(await log.contains(stranger)).toBe(false);
        await expect(followFor(log, stranger, 1)).rejects.toMatchObject({ code: 'log-mismatch' });
      }
    });
  });

  describe('following', () => {
    test('gives old events and then new ones, once each, while another writer appends', async () => {
      const other = await open();
      const events = newEvents(60);
      await append(other, stream, events.slice(0, 20));
      const following = follower(log, start);
      for (const event of events.slice(20)) await append(other, stream, [event]);

      await expect.poll(() => idsOf(following.events), PATIENCE).toEqual(idsOf(events));
    });

    test('resumes from the middle of an append', async () => {
      await append(log, stream, newEvents(4));
      const events = await readNew();
      expect(idsOf(await followFor(log, events[1]!, 2))).toEqual(idsOf(events.slice(2)));
    });

    test('ends without an error when its signal aborts, before or while it waits', async () => {
      expect(await batchesOf(log.follow(start, AbortSignal.abort()))).toEqual([]);
      const following = follower(log, start);
      await append(log, stream, newEvents(1));
      await expect.poll(() => following.events, PATIENCE).toHaveLength(1);
      following.stop();
      expect(await following.outcome).toBeUndefined();
    });
  });
}
