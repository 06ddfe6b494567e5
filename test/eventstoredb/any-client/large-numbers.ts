import { expect, test } from 'vitest';
import { BEGINNING, STREAM_DELETED } from '../../../src/log/event-log.js';
import { append, collect, followFor, inEveryRead, newEvent } from '../../log/events.js';
import type { Fixture } from './fixture.js';

export function largeNumbers(fixture: Fixture): void {
  async function stored(data: string, metadata?: string) {
    await fixture.server.control('seed', 'note-1', { data, metadata });
    return inEveryRead(fixture.log, BEGINNING, 'note-1');
  }

  test.each([
    '{ "id": 1234567890123456789, "text": "é😀" }',
    '[-9007199254740993]',
    '9007199254740993',
    '{"id":1234567890123456800}',
    '{"a\\\\":"\\"","id":1234567890123456789}',
    '{"id":1.234567890123456789e18}',
    '{"id":1e999}',
    `${'['.repeat(80)}1234567890123456789${']'.repeat(80)}`,
  ])('in %s comes with its text, from every read', async (json) => {
    for (const { data, exactJson } of await stored(json)) expect([data, exactJson]).toEqual([JSON.parse(json), json]);
  });

  test.each([
    '[9007199254740991,-9007199254740992,0.12345678901234567890]',
    '[1e+21,6.02214076e23,"1234567890123456789","\\" 1234567890123456789"]',
    '{"id":1234567890123456789',
    `${'['.repeat(80)}1${']'.repeat(80)}`,
  ])('is not seen in %s', async (json) => {
    for (const event of await stored(json)) expect(event).not.toHaveProperty('exactJson');
  });

  test('marks only its own event among others', async () => {
    const { server, log } = fixture;
    const texts = Array.from({ length: 200 }, (_, n) => (n % 3 === 0 ? `[1234567890123456${100 + n}]` : undefined));
    for (const data of texts) await server.control('seed', 'note-1', { data });
    for (const events of [await collect(log.readStream('note-1')), await followFor(log, BEGINNING, 200)]) {
      expect(events.map(({ exactJson }) => exactJson)).toEqual(texts);
    }
  });

  test('in metadata arrives as its digits', async () => {
    const metadata = '{"trace":[1234567890123456789,7],"indextable":{"version":2}}';
    for (const event of await stored('{}', metadata)) {
      expect([event.metadata, event.version]).toEqual([{ trace: ['1234567890123456789', 7] }, 2]);
      expect(event).not.toHaveProperty('exactJson');
    }
  });

  test('is appended with every digit', async () => {
    const { server, log } = fixture;
    const texts = ['{"n":1}', '{"id":1234567890123456789,"text":"é😀"}', '{"n":2}', '1234567890123456790'];
    await append(
      log,
      'note-1',
      texts.map((data) => newEvent({}, { data })),
    );
    expect(await server.control('storedData', 'note-1')).toEqual(texts);
    expect((await log.lastEvent('note-1'))?.exactJson).toBe(texts[3]);
  });

  test("in a soft delete's record does not show in the deletion", async () => {
    const { server, log } = fixture;
    await server.control('seed', 'note-1');
    await server.control('softDelete', 'note-1');
    const [, deletion] = await followFor(log, BEGINNING, 2);
    expect([deletion?.type, deletion?.data, deletion?.exactJson]).toEqual([STREAM_DELETED, {}, undefined]);
  });
}
