import { expect, test } from 'vitest';
import { cliOn, fromLines, SHOP, TICKETS } from './cli.js';

const ada = JSON.stringify({ userId: 'u1', email: 'ada@example.com', name: 'Ada', city: 'London' });
const change = JSON.stringify({ userId: 'u1', email: 'new@example.com' });

test('a command carries its metadata, and takes effect once for an idempotency key', async () => {
  const cli = cliOn(SHOP);
  const argv = ['dispatch', 'RegisterUser', ada, '--idempotency-key', 'k', '--metadata', '{"by":"cli"}'];
  const first = await cli.json([...argv, '--correlation-id', 'c1']);
  expect(first).toMatchObject({ stream: 'user-u1', revision: 0 });
  expect(await cli.json(argv)).toEqual(first);
  expect(fromLines(await cli.text(['export']))).toMatchObject([{ metadata: { by: 'cli', $correlationId: 'c1' } }]);
});

test('an expected revision is kept to, and the input may come from a pipe', async () => {
  const cli = cliOn(SHOP);
  await cli.text(['dispatch', 'RegisterUser', '-', '--expected-revision', '-1'], { stdin: `\ufeff${ada}\r\n` });
  expect(await cli(['dispatch', 'ChangeEmail', change, '--expected-revision', '3'])).toMatchObject({
    exitCode: 4,
    stderr: expect.stringContaining('revision-conflict'),
  });
  expect(await cli.text(['dispatch', 'ChangeEmail', change, '--expected-revision', '0'])).toContain('revision 1');
});

test("a config's services reach its commands", async () => {
  const cli = cliOn(TICKETS);
  await cli.json(['dispatch', 'Open', '{"id":"t","office":"1234"}']);
  expect(await cli.json(['query', 'halting', '--id', 't'])).toEqual({ id: 't', row: { postcode: '01234', floor: 1 } });
});

test.each([
  [['ChangeEmail', change], 4, /^error \(rejected\): .*no such user/],
  [['Register', ada], 2, /unknown command "Register" \(known: RegisterUser/],
  [['RegisterUser', '{userId:1}'], 2, /The input: not valid JSON/],
  [['RegisterUser', '{}'], 2, /email/],
  [['RegisterUser', ada, '--metadata', '{"n":9007199254740993}'], 2, /would be read as 9007199254740992/],
  [['RegisterUser', ada, '--expected-revision', '1.5'], 2, /whole number from -1 up/],
])('dispatch %j ends with %i and no stack trace', async (argv, exitCode, message) => {
  const result = await cliOn(SHOP)(['dispatch', ...argv]);
  expect(result).toEqual({ exitCode, stdout: '', stderr: expect.stringMatching(message) });
  expect(result.stderr).not.toMatch(/\n\s+at /);
});

test('with --json a failure is JSON too', async () => {
  const { stderr } = await cliOn(SHOP)(['dispatch', 'ChangeEmail', change, '--json']);
  expect(JSON.parse(stderr)).toMatchObject({ error: { code: 'rejected' } });
});
