import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { NO_STREAM, STREAM_DELETED, type Bookmark, type EventLog } from '../../src/log/event-log.js';
import type { EventStoreClient } from '../../src/log/eventstoredb/client.js';
import { openLog } from '../../src/log/eventstoredb/open-log.js';
import { numbersOf, toPosition } from '../../src/log/position.js';
import type { RunningLog } from '../support/log-server/spawn-log-server.js';
import { startEventStore } from './event-store.js';
import { append, collect, follower, followFor, idsOf, inEveryRead, newEvent, newEvents, newStream } from './events.js';
import { logContract } from './log-contract.js';

type BareEvent = { id: string; type: string } & (
  | { contentType: 'application/json'; data: Record<string, unknown>; metadata: undefined }
  | { contentType: 'application/octet-stream'; data: Uint8Array; metadata: Uint8Array }
);

/** What another program does to the log. */
interface BareClient {
  appendToStream(stream: string, events: BareEvent[]): Promise<unknown>;
  setStreamMetadata(stream: string, metadata: { maxCount: number }): Promise<unknown>;
  deleteStream(stream: string): Promise<unknown>;
  tombstoneStream(stream: string): Promise<unknown>;
  dispose(): Promise<void>;
}

/** The log contract, and what is peculiar to EventStoreDB, with one client package. */
export function eventStoreContract(
  connect: (url: string) => EventStoreClient & BareClient,
  give: 'url' | 'client',
): void {
  let server: RunningLog;
  let client: EventStoreClient & BareClient;
  const open = () => openLog(give === 'url' ? server.url : client);

  beforeAll(async () => {
    server = await startEventStore();
    client = connect(server.url);
  });
  afterAll(async () => {
    await client.dispose();
    await server.stop();
  });

  describe('as any log', () => logContract(async () => open));

  describe('beside other programs', () => {
    let log: EventLog;
    let bare: BareClient;
    let start: Bookmark;
    let stream: string;

    beforeEach(async () => {
      [log, bare, stream] = [await open(), client, newStream()];
      start = await log.head();
      return () => log.close();
    });

    const readNew = async () => collect(log.read(start.position, (await log.head()).position));
    const binary = (type: string, text: string): BareEvent => {
      const data = new TextEncoder().encode(text);
      return { id: randomUUID(), type, contentType: 'application/octet-stream', data, metadata: data };
    };

    test('leaves links, system events and stream metadata out of ranges, subscriptions and the head', async () => {
      const first = await append(log, stream, newEvents(1));
      const links = Array.from({ length: 300 }, () => binary('$>', `0@${stream}`));
      await bare.appendToStream(newStream(), links);
      await bare.appendToStream(`$${newStream()}`, [binary('Result', '')]);
      await bare.setStreamMetadata(stream, { maxCount: 100 });
      expect(await log.head()).toEqual({ id: first.id, position: first.position });

      const second = await append(log, stream, newEvents(1));
      expect(idsOf(await readNew())).toEqual(idsOf([first, second]));
      expect(idsOf(await followFor(log, start, 2))).toEqual(idsOf([first, second]));
    });

    test('gives binary data as bytes, and binary metadata as none', async () => {
      await bare.appendToStream(stream, [binary('Scanned', 'not JSON')]);
      for (const event of await inEveryRead(log, start, stream)) {
        expect(event?.data).toBeInstanceOf(Uint8Array);
        expect(Buffer.from(event?.data as Uint8Array).toString()).toBe('not JSON');
        expect(event?.metadata).toStrictEqual({});
      }
    });

    test.each([undefined, { by: 'ada' }, { indextable: { claimedBy: 'mine' } }])(
      'keeps who claimed its keys apart from the metadata %j',
      async (own) => {
        const metadata = JSON.stringify(own);
        const claimed = await append(log, stream, [newEvent({}, { claimedBy: 'rules-1', metadata })]);
        const events = await inEveryRead(log, start, stream);
        const other = newStream();
        await append(log, other, [newEvent({}, { metadata })]);
        events.push(...(await inEveryRead(log, claimed, other)));

        expect(events.map(({ claimedBy }) => claimedBy)).toEqual([...Array(4).fill('rules-1'), ...Array(4)]);
        expect(events.map(({ metadata }) => metadata)).toStrictEqual(Array(8).fill(own ?? {}));
      },
    );

    test('counts a link in a stream among its revisions', async () => {
      await append(log, stream, newEvents(1));
      await bare.appendToStream(stream, [binary('$>', `0@${stream}`)]);
      expect((await collect(log.readStream(stream))).map(({ revision }) => revision)).toEqual([0, 1]);
    });

    test.each(['deleteStream', 'tombstoneStream'] as const)(
      'shows %s as one event, live and on replay',
      async (remove) => {
        await append(log, stream, newEvents(1));
        const following = follower(log, start);
        await bare[remove](stream);
        const replayed = await readNew();

        expect(replayed).toMatchObject([{ stream }, { stream, type: STREAM_DELETED, revision: NO_STREAM }]);
        await expect.poll(() => following.events, { timeout: 30_000 }).toEqual(replayed);
        expect(await log.contains(replayed[1]!)).toBe(true);
        expect(await collect(log.readStream(stream))).toEqual([]);
        expect(await log.lastEvent(stream)).toBeUndefined();
      },
    );

    test('reopens a soft-deleted stream with its numbering continued', async () => {
      await append(log, stream, newEvents(2));
      await bare.deleteStream(stream);
      const reopened = await append(log, stream, newEvents(1), NO_STREAM);

      expect(reopened.revision).toBe(2);
      expect((await readNew()).map(({ type }) => type)).toEqual(['Noted', 'Noted', STREAM_DELETED, 'Noted']);
      await expect.poll(async () => idsOf(await collect(log.readStream(stream)))).toEqual([reopened.id]);
    });

    test('refuses to append to a tombstoned stream', async () => {
      await append(log, stream, newEvents(1));
      await bare.tombstoneStream(stream);
      await expect(append(log, stream, newEvents(1))).rejects.toMatchObject({ code: 'stream-deleted' });
    });

    test('skips the revisions that $maxCount hides', async () => {
      await bare.setStreamMetadata(stream, { maxCount: 2 });
      await append(log, stream, newEvents(5));
      expect((await collect(log.readStream(stream))).map(({ revision }) => revision)).toEqual([3, 4]);
    });

    test('does not contain a position in the middle of an event', async () => {
      const { position, id } = await append(log, stream, newEvents(1));
      await append(log, stream, newEvents(1));
      const inside = toPosition(numbersOf(position)[0]! + 3n).repeat(2);
      expect(await log.contains({ position: inside, id })).toBe(false);
    });

    test('refuses names that would hide an event or come back changed', async () => {
      const refused = { code: 'invalid-input' };
      await expect(append(log, `$${stream}`, newEvents(1))).rejects.toMatchObject(refused);
      await expect(append(log, `${stream}\ud800`, newEvents(1))).rejects.toMatchObject(refused);
      await expect(append(log, stream, [newEvent({}, { type: '$noted' })])).rejects.toMatchObject(refused);
      expect(await readNew()).toEqual([]);
    });
  });
}
