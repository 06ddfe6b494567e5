import { readdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { freshLogServer } from '../support/logs.js';
import { embedded, mongodb } from '../support/stores.js';
import { cliOn, fromLines, manyUsers, registered, SHOP, tempFile, toLines } from './cli.js';

// In UTF-16, one byte of U+010A is that of a newline.
const events = [registered(1, { name: 'Zoë 😀 \u010a\u0100', city: 'Łódź ' }), registered(2)];
const lines = toLines(events);
const withData = (data: string) => `{"stream":"note-1","type":"Noted","data":${data}}\n`;

describe('import', () => {
  test.each([
    ['a byte order mark', Buffer.from(`\ufeff${lines}`)],
    ['UTF-16LE', Buffer.from(`\ufeff${lines}`, 'utf16le')],
    ['UTF-16BE', Buffer.from(`\ufeff${lines}`, 'utf16le').swap16()],
    ['CRLF', lines.replaceAll('\n', '\r\n')],
    ['CR', lines.replaceAll('\n', '\r')],
    ['blank lines', `\n${lines.replaceAll('\n', '\n \t\n\n')}`],
    ['no final newline', lines.trim()],
  ])('reads a file with %s', async (_, content) => {
    const cli = cliOn(SHOP);
    await cli.text(['import', tempFile('events.jsonl', content)]);
    expect(fromLines(await cli.text(['export']))).toMatchObject(events);
  });

  test.each([
    ['broken JSON', '{"stream":\n', /not valid JSON/],
    ['data that does not fit', toLines([registered(3, { email: 5 })]), /does not fit the schema of UserRegistered/],
    ['a misspelt field', '{"stream":"a-1","type":"T","data":{},"metdata":{}}', /"metdata"/],
    ['no object', '[1]', /expected an object/],
    ['Latin-1', Buffer.from(withData('"Zoë"'), 'latin1'), /not valid UTF-8/],
    ['a cut-off character', Buffer.from('"ë').subarray(0, 2), /not valid UTF-8/],
    ['a 64-bit integer', withData('{"n":9007199254740993}'), /9007199254740993 would be read as 9007199254740992/],
    ['an overflow', withData('[1e999]'), /would be read as Infinity/],
    ['an underflow', withData('[1e-999]'), /would be read as 0/],
    ['a time without a zone', toLines([{ ...registered(3), recordedAt: '2024-01-02T03:04:05' }]), /offset/],
    ['too large an event', withData(`"${'x'.repeat(1_100_000)}"`), /the limit is 1048576/],
    ['deep nesting', withData(`${'['.repeat(100_000)}${']'.repeat(100_000)}`), /nests deeper/],
  ])('names the line with %s, and writes nothing', async (_, bad, message) => {
    const cli = cliOn(SHOP);
    const result = await cli(['import'], { stdin: Buffer.concat([Buffer.from(`${lines}\n`), Buffer.from(bad)]) });
    expect(result).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(message) });
    expect(result.stderr).toContain('Line 4:');
    expect(readdirSync(cli.store)).toEqual([]);
  });

  test('writes nothing either when the bad line comes many batches in', async () => {
    const cli = cliOn(SHOP);
    const stdin = `${withData(`"${'x'.repeat(500_000)}"`).repeat(10)}{`;
    expect((await cli(['import'], { stdin })).stderr).toContain('Line 11:');
    expect(readdirSync(cli.store)).toEqual([]);
  });

  test('keeps the numbers that JSON.parse keeps, and long digits in text', async () => {
    const cli = cliOn(SHOP);
    const data = '[9007199254740991,1e+21,100000000000000000000,0.1,1.5e-7," 12345678901234567890"]';
    await cli.text(['import'], { stdin: withData(data) });
    expect(await cli.text(['export'])).toContain(data);
  });

  test('takes unfit data only with --unchecked, and --dry-run writes nothing', async () => {
    const cli = cliOn(SHOP);
    const stdin = toLines([registered(1, { city: 5 })]);
    expect(await cli.json(['import', '--unchecked', '--dry-run'], { stdin })).toEqual({ checked: 1 });
    expect(await cli.json(['import', '--unchecked'], { stdin })).toMatchObject({ count: 1, unclaimed: ['user-1'] });
  });

  test('imports and reports duplicate unique keys', async () => {
    const stdin = toLines([registered(1), registered(2, { email: 'USER1@example.com' })]);
    expect(await cliOn(SHOP).text(['import'], { stdin })).toMatch(/Imported 2 events[^]*email .*user-\d.*user-\d/);
  });

  test('skips what a run before it wrote, but keeps lines that are alike', async () => {
    const cli = cliOn(SHOP);
    const stdin = withData('{}').repeat(3);
    expect(await cli.json(['import'], { stdin })).toMatchObject({ count: 3, skipped: 0 });
    expect(await cli.json(['import', tempFile('same.jsonl', stdin)])).toMatchObject({ count: 0, skipped: 3 });
    expect(await cli.json(['import'], { stdin: withData('{"other":1}') })).toMatchObject({ count: 1 });
  });

  test('skips by id in a long stream, wherever the event comes in the input', async () => {
    const cli = cliOn(SHOP);
    const notes = Array.from({ length: 600 }, (_, n) => ({
      stream: 'note-1',
      type: 'Noted',
      data: n,
      id: `note ${n}`,
    }));
    await cli.load(notes.filter(({ data }) => data % 2 === 0));
    expect(await cli.load(notes.toReversed())).toMatchObject({ count: 300, skipped: 300 });
    expect(new Set(fromLines(await cli.text(['export'])).map(({ data }) => data)).size).toBe(600);
  });

  test('counts CRLF as one line end, and says what to do with a JSON array', async () => {
    const { stderr } = await cliOn(SHOP)(['import'], { stdin: `\r\n\r\n${JSON.stringify(events, null, 2)}` });
    expect(stderr).toMatch(/Line 3: expected one event to a line.*jq/);
  });

  test('names a file that is not there', async () => {
    expect(await cliOn(SHOP)(['import', tempFile('gone.jsonl')])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringMatching(/no such file.*gone\.jsonl/),
    });
  });
});

describe('export', () => {
  test('replaces a file only with --force, and leaves none when it is interrupted', async () => {
    const cli = cliOn(SHOP);
    await cli.load(manyUsers(500));
    const file = tempFile('log.jsonl', 'precious');
    expect(await cli(['export', file])).toMatchObject({ exitCode: 2 });
    expect(await cli(['export', file, '--force'], { signal: AbortSignal.abort() })).toMatchObject({ exitCode: 130 });
    expect([readFileSync(file, 'utf8'), readdirSync(dirname(file))]).toEqual(['precious', ['log.jsonl']]);
    expect(await cli.json(['export', file, '--force'])).toEqual({
      count: 500,
      file,
      leftOut: { deleted: 0, binary: 0, keys: 0 },
    });
    expect(fromLines(readFileSync(file, 'utf8'))).toMatchObject(manyUsers(500));
  });

  test.skipIf(!mongodb.available)('then import keeps order, ids, metadata and times, from log to log', async () => {
    const source = cliOn(SHOP);
    const history = Array.from({ length: 300 }, (_, n) => ({
      ...(n < 20
        ? registered(n)
        : { stream: `user-${(n * 7) % 20}`, type: 'EmailChanged', data: { email: `${n}@example.com` } }),
      ...(n % 3 === 0 && { metadata: { n, $correlationId: 'c', nested: { é: [null] } } }),
      recordedAt: new Date(Date.UTC(2020, 0, 1 + (n % 50), 0, 0, 0, n)).toISOString(),
    }));
    await source.load([...history, { stream: 'note-1', type: 'Noted', data: 'plain', version: 3 }]);
    await source.text(['dispatch', 'DeleteUser', '{"userId":"3"}', '--idempotency-key', 'k']);
    const exported = await source.text(['export']);
    expect(fromLines(exported)).toMatchObject([...history, { data: 'plain', version: 3 }, { type: 'UserDeleted' }]);
    const rows = await source.json(['query', 'users']);

    let stdin = exported;
    const log = (await freshLogServer()).url;
    for (const place of [{ store: mongodb.fresh() }, { store: mongodb.fresh(), log }, { store: embedded.fresh() }]) {
      const cli = cliOn(SHOP, place);
      expect(await cli.json(['import'], { stdin })).toMatchObject({ count: 302, duplicates: [] });
      expect(await cli.json(['import'], { stdin })).toMatchObject({ count: 0, skipped: 302 });
      stdin = await cli.text(['export']);
      expect(fromLines(stdin)).toEqual(fromLines(exported));
      expect(await cli.json(['query', 'users'])).toEqual(rows);
    }
  });
});
