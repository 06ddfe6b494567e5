import { readFileSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import shop from '../../examples/shop/indextable.config.js';
import { run } from '../../src/cli/run.js';
import { openApp } from '../support/apps.js';
import { eventually, times } from '../support/outcomes.js';
import { holdCommits } from '../support/store-spies.js';
import { cliOn, fromLines, manyUsers, SHOP, tempFile, TICKETS, toLines } from './cli.js';

const NAMELESS = '{"UserRegistered":{"name":""}}';

async function withUsers(count = 3) {
  const cli = cliOn(SHOP);
  await cli.load([...manyUsers(count), { stream: 'user-0', type: 'EmailChanged', data: { email: 'new@example.com' } }]);
  await cli.text(['rebuild']);
  const names = async () =>
    (await cli.json(['query', 'users', '--stale'])).items.map(({ row }: { row: { name: string } }) => row.name);
  return Object.assign(cli, { names });
}

const EVERYONE = ['User 0', 'User 1', 'User 2'];

/** Runs the program at a faked terminal, up to its question. */
async function asked({ options }: { options: string[] }, argv: string[]) {
  const tty = () => Object.assign(new PassThrough({ encoding: 'utf8' }), { isTTY: true });
  const [stdin, stdout, stderr, interrupted] = [tty(), tty(), tty(), new AbortController()];
  const text = { stdout: '', stderr: '' };
  stdout.on('data', (chunk) => (text.stdout += chunk));
  stderr.on('data', (chunk) => (text.stderr += chunk));
  const ended = run([...argv, ...options], { stdin, stdout, stderr, interruption: () => interrupted.signal });
  await eventually(() => expect(text.stderr).toContain('[y/N] '));
  const after = async (act: () => unknown) => (act(), { exitCode: await ended, ...text });
  return {
    question: text.stderr,
    type: (line: string) => after(() => stdin.write(`${line}\n`)),
    endInput: () => after(() => stdin.end()),
    interrupt: () => after(() => interrupted.abort()),
  };
}

test('erase shows what would go and asks, and only a yes erases', async () => {
  const cli = await withUsers();
  const argv = ['erase', 'user-0', 'user-1'];
  for (const answer of ['n', '', 'yes, but not user-1']) {
    const declined = await (await asked(cli, argv)).type(answer);
    expect(declined).toMatchObject({
      exitCode: 1,
      stdout: '',
      stderr: expect.stringContaining('Nothing was changed.'),
    });
  }
  expect((await (await asked(cli, argv)).endInput()).exitCode).toBe(1);
  expect((await (await asked(cli, argv)).interrupt()).exitCode).toBe(130);
  expect(await cli.names()).toEqual(EVERYONE);

  const { question, type } = await asked(cli, argv);
  expect(question).toMatch(
    /user-0 +2\nuser-1 +1\n\nProjections that read them: users\n\nErase 3 events of 2 streams\?/,
  );
  expect(await type(' Y')).toMatchObject({ exitCode: 0, stdout: 'Erased 3 events of 2 streams.\n' });
  expect(await cli.names()).toEqual(['User 2']);
  expect(await cli.text(['erase', 'user-0', 'user-2', '-y'])).toBe(
    'Erased 1 event of 1 stream. 1 stream was already erased.\n',
  );
  expect(await cli.json(['erase', 'user-0', '--yes'])).toEqual({
    streams: [{ stream: 'user-0', events: 0, wasErased: true }],
    projections: [],
    dropped: [],
  });
});

test('redact asks too, also with --json, and takes its changes from a pipe', async () => {
  const cli = await withUsers();
  const argv = ['redact', 'user-0', NAMELESS, '--json'];
  expect((await (await asked(cli, argv)).type('no')).exitCode).toBe(1);
  expect(await cli.names()).toEqual(EVERYONE);
  const { question, type } = await asked(cli, argv);
  expect(question).toContain('Redact 1 event of 1 stream?');
  expect(JSON.parse((await type('yes')).stdout).streams).toEqual([{ stream: 'user-0', events: 1, wasErased: false }]);
  expect(await cli.text(['redact', 'user-0', NAMELESS, '--yes'])).toBe('Redacted 0 events of 1 stream.\n');
  await cli.text(['redact', 'user-1', '-', '--yes'], { stdin: `\ufeff${NAMELESS}\r\n` });
  expect(await cli.names()).toEqual(['', '', 'User 2']);
});

test('a dry run, a missing terminal, a stream that does not exist and bad input change nothing', async () => {
  const cli = await withUsers();
  expect(await cli.text(['erase', 'user-0', '--dry-run', '--yes'])).toContain('Would erase 2 events of 1 stream.');
  expect(await cli.json(['redact', 'user-0', NAMELESS, '--dry-run'])).toMatchObject({ projections: ['users'] });
  const fileOf = (content: string | Buffer) => ['erase', '--yes', '--file', tempFile('names.txt', content)];
  const refused: [string[], string][] = [
    [['erase', 'user-0'], 'Add --yes'],
    [['redact', 'user-0', NAMELESS], 'Add --yes'],
    [['erase', 'user-0', 'user-9', '--yes'], 'There is no stream "user-9"'],
    [['erase', 'user-\u001b[2J', '--dry-run'], 'There is no stream "user-\\u001b[2J"'],
    [['redact', 'user-9', NAMELESS, '--yes'], 'There is no stream "user-9"'],
    [['redact', 'user-0', '{name}', '--yes'], 'The redaction: not valid JSON'],
    [['redact', 'user-0', 'null', '--yes'], '"changes" must be an object'],
    [['erase', '--yes'], 'Name a stream'],
    [['erase', '--yes', '--file', tempFile('absent.txt')], 'absent.txt'],
    [fileOf('\r\n'), 'The file names no stream'],
    [fileOf('user-0\n\n$all\n'), 'Line 3: "stream" may not start with $'],
    [fileOf(Buffer.from('user-0\nuser-é\n', 'latin1')), 'Line 2: not valid UTF-8'],
    [fileOf(times(100_001, (n) => `user-${n}`).join('\n')), 'Line 100001: a file may name at most'],
  ];
  for (const [argv, message] of refused) {
    // A yes in a pipe is no answer.
    const outcome = await cli(argv, { stdin: 'yes\n', isTTY: true });
    expect(outcome, message).toMatchObject({ exitCode: 2, stdout: '', stderr: expect.stringContaining(message) });
  }
  expect(await cli.names()).toEqual(EVERYONE);
});

test('erase takes files of names as people save them', async () => {
  const cli = await withUsers(104);
  const saved = '\ufeffuser-0\r\n\r\n user-1\t\r\nuser-0';
  const utf16 = () => Buffer.from(saved, 'utf16le');
  for (const content of [saved, utf16(), utf16().swap16(), 'user-0\ruser-1\r']) {
    const { streams } = await cli.json(['erase', '--file', tempFile('names.txt', content), '--dry-run']);
    expect(streams).toMatchObject([{ stream: 'user-0' }, { stream: 'user-1' }]);
  }
  const argv = ['erase', 'user-2', '--file', tempFile('names.txt', saved), '--file', '-'];
  const stdin = times(100, (n) => `user-${n + 3}\n`).join('');
  expect(await cli.text([...argv, '--dry-run'], { stdin })).toMatch(
    /user-99 +1\nand 3 more.*104 events of 103 streams/s,
  );
  await cli.text([...argv, '--yes'], { stdin });
  expect(await cli.names()).toEqual(['User 103']);
});

test('it names the generations that its config cannot fold again', async () => {
  const { store } = await withUsers();
  expect(await cliOn(TICKETS, { store }).text(['erase', 'user-0', '--dry-run'])).toMatch(
    /would be dropped.*\nprojection +generation\n(.*\n)?users +1\n/,
  );
});

test('status lists an erasure that was cut short, until it is repeated', async () => {
  const cli = await withUsers();
  const [app, gate] = [await openApp(shop, { store: cli.store, workers: false }), holdCommits('users')];
  const erasing = app.erase(['user-0', 'user-1']).catch(() => undefined);
  await eventually(() => expect(gate.held).toBeGreaterThan(0));
  const closed = app.close();
  gate.release();
  await Promise.all([erasing, closed]);
  expect((await cli(['status'])).stdout).toMatch(/\nunfinished +streams +since\nerase +2 +\d{4}-/);
  await cli.text(['erase', 'user-0', 'user-1', '--yes']);
  expect(await cli.text(['status'])).not.toContain('unfinished');
});

test('export and import count erasures apart from events', async () => {
  const [cli, other] = [await withUsers(), cliOn(SHOP)];
  const [older, newer] = [tempFile('older.jsonl'), tempFile('newer.jsonl')];
  await cli.text(['export', older]);
  await cli.text(['erase', 'user-0', '--yes']);
  expect(await cli.text(['export', newer])).toMatch(/^Exported 2 events to .*\nIt also names 1 erased stream,/);
  expect(await cli.json(['export', newer, '--force'])).toMatchObject({ count: 2, erasures: 1 });
  expect(fromLines(readFileSync(newer, 'utf8')).at(-1)).toEqual({ stream: 'user-0', type: '$erased', data: {} });
  expect(await cli.text(['import', older])).toBe(
    'Imported 0 events, and skipped 2 that the log already had and 2 of erased streams.\n',
  );

  expect(await other.json(['import', newer, '--dry-run'])).toEqual({ checked: 2, erasures: 1 });
  expect(await other.text(['import', newer, '--dry-run'])).toMatch(
    /^Checked 2 events.*\nThe input names 1 erased stream/,
  );
  const bad = await other(['import'], { stdin: toLines([...manyUsers(1), { stream: '', type: '$erased', data: {} }]) });
  expect(bad).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('Line 2: "stream" must be') });
  expect(await other.text(['import', newer])).toBe(
    'Imported 2 events.\nThe input names 1 erased stream, now erased here too.\n',
  );
  expect(await other.json(['import', older])).toMatchObject({ count: 0, skipped: 4, ofErased: 2 });
});
