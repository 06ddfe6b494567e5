import { binaryEvent, jsonEvent } from '@eventstore/db-client';
import { describe, expect, test } from 'vitest';
import { numbersOf } from '../../src/log/position.js';
import { freshLogServer } from '../support/logs.js';
import { embedded } from '../support/stores.js';
import { counter, counters, countOn, inOrder, LATEST, startApp } from './counter-app.js';
import { bareClient, PATIENCE, seed } from './test-log.js';

describe('with the bare client', () => {
  test('projects what it appends, among links, binary events and unknown types', async () => {
    const { url } = await freshLogServer();
    const client = bareClient(url);
    const { app, rowOf } = await startApp(client);
    await client.appendToStream('counter-a', [
      jsonEvent({ type: 'Counted', data: { n: 0 } }),
      binaryEvent({ type: 'Photographed', data: Uint8Array.of(0, 255) }),
      jsonEvent({ type: 'Renamed', data: {}, metadata: { $correlationId: 'c1' } }),
      jsonEvent({ type: 'Counted', data: { n: 1 } }),
    ]);
    await client.appendToStream('counter-b', binaryEvent({ type: '$>', data: Buffer.from('0@counter-a') }));

    expect([await rowOf('a'), await rowOf('b')]).toEqual([inOrder(2), undefined]);
    expect(await app.dispatch('Count', { id: 'a' })).toMatchObject({ revision: 4 });
    expect(await rowOf('a')).toEqual(inOrder(3));
  });

  test('reads back what is dispatched as plain JSON events', async () => {
    const { url } = await freshLogServer();
    const { app } = await startApp(url);
    await app.dispatch('Count', { id: 'a' });
    await app.dispatch('Count', { id: 'a' }, { metadata: { by: 'ada' } });
    const read = [];
    for await (const { event } of bareClient(url).readStream('counter-a')) {
      read.push([event?.revision, event?.type, event?.isJson, event?.data, event?.metadata]);
    }
    expect(read).toEqual([
      [0n, 'Counted', true, { n: 0 }, undefined],
      [1n, 'Counted', true, { n: 1 }, { by: 'ada' }],
    ]);
  });
});

test('a wait ends, and the lag is zero, when ignored events come last', async () => {
  const server = await freshLogServer();
  const { app, table } = await startApp(server.url);
  countOn(server, 'a');
  seed(server, 'other-1', 'Ignored', 50);
  seed(server, '$ce-other', '$>', 5, '0@other-1');
  const { head } = await app.status();

  expect((await table.get('a', { ...LATEST, waitFor: head! }))?.row).toEqual(inOrder(1));
  await expect
    .poll(async () => (await app.status()).projections, PATIENCE)
    .toMatchObject([{ state: 'live', position: head, lag: { events: 0, seconds: 0 } }]);
});

test('positions stay exact and ordered as they gain a digit and pass 2^53', async () => {
  const server = await freshLogServer();
  const store = embedded.fresh();
  const positions = [];
  for (const [revision, offset] of [9_999n, 2n ** 53n + 1n, 2n ** 63n - 1_001n].entries()) {
    server.database.end = offset;
    const { app, table } = await startApp(server.url, { store });
    const { position, ...rest } = await app.dispatch('Count', { id: 'a' });

    expect(rest).toMatchObject({ revision });
    expect(numbersOf(position)).toEqual([offset, offset]);
    expect(encodeURIComponent(position)).toBe(position);
    expect((await table.get('a', { ...LATEST, waitFor: position }))?.row).toEqual(inOrder(revision + 1));
    positions.push(position);
    await app.close();
  }
  expect(positions.toSorted()).toEqual(positions);
});

test.each(['{"n":', '{"n":"one"}'])('halts at the malformed event %s, naming its stream and position', async (json) => {
  const server = await freshLogServer();
  const { app, table, rowOf } = await startApp(server.url);
  countOn(server, 'a');
  await rowOf('a');
  seed(server, 'counter-bad', 'Counted', 1, json);
  const { head } = await app.status();
  countOn(server, 'c');

  const error = await rowOf('c').catch((error: unknown) => error);
  expect(error).toMatchObject({ code: 'halted', message: expect.stringContaining('counter-bad') });
  expect(error).toMatchObject({ message: expect.stringContaining(head!) });
  expect((await table.index.byCount.ids([])).items).toEqual(['a']);
});

describe.each(['softDelete', 'tombstone'] as const)('after a %s', (remove) => {
  test('the row is absent live, and after a rebuild before or after scavenging', async () => {
    const server = await freshLogServer();
    const { app, table, rowOf } = await startApp(server.url);
    const ids = async () => (await table.index.byCount.ids([], LATEST)).items;
    countOn(server, 'gone', 3);
    countOn(server, 'kept', 4);
    expect(await ids()).toEqual(['gone', 'kept']);
    expect((await app.load(counter, 'gone')).state).toEqual({ count: 3 });

    server.database[remove]('counter-gone', 'any');
    expect([await rowOf('gone'), await ids()]).toEqual([undefined, ['kept']]);
    expect((await app.load(counter, 'gone')).state).toBeNull();
    await app.rebuild(counters);
    expect([await rowOf('gone'), await ids()]).toEqual([undefined, ['kept']]);
    server.database.scavenge();
    await app.rebuild(counters);
    expect([await rowOf('gone'), await ids()]).toEqual([undefined, ['kept']]);
  });
});

test('a command starts afresh on a soft-deleted stream, and is refused on a tombstoned one', async () => {
  const server = await freshLogServer();
  const { app, rowOf } = await startApp(server.url);
  for (const id of ['soft', 'soft', 'hard']) await app.dispatch('Count', { id });
  server.database.softDelete('counter-soft', 'any');
  server.database.tombstone('counter-hard', 'any');

  expect(await app.dispatch('Count', { id: 'soft' })).toMatchObject({ revision: 2 });
  expect(await app.dispatch('Count', { id: 'soft' })).toMatchObject({ revision: 3 });
  expect(await rowOf('soft')).toEqual(inOrder(2));
  await expect(app.dispatch('Count', { id: 'hard' })).rejects.toMatchObject({ code: 'stream-deleted' });
});

test('a bigint, which would hang the client, is refused before it gets there', async () => {
  const server = await freshLogServer();
  const { app } = await startApp(server.url);
  const refused = { name: 'IndexTableError', code: expect.stringMatching(/^invalid-/) };
  const imported = { stream: 'other-1', type: 'Other', data: { n: 1n } };

  await expect(app.dispatch('Count', { id: 'a' }, { metadata: { n: 1n } })).rejects.toMatchObject(refused);
  await expect(app.import([imported], { unchecked: true })).rejects.toMatchObject(refused);
  expect(server.counts.append).toBe(0);
});
