import { afterEach, expect, test, vi } from 'vitest';
import { embedded } from '../support/stores.js';
import { cliOn, fromLines, manyUsers, SHOP, TICKETS } from './cli.js';

const opened = (id: string, floor: number) => ({
  stream: `ticket-${id}`,
  type: 'Opened',
  data: { postcode: '1', floor },
});

afterEach(() => void vi.unstubAllEnvs());

test('rebuild makes a new generation of the named projections, or of all', async () => {
  const cli = cliOn(SHOP);
  await cli.load(manyUsers(3));
  expect(await cli.json(['rebuild'])).toMatchObject({ rebuilt: ['users', 'orders'] });
  await cli.text(['rebuild', 'users']);
  expect(await cli.text(['status'])).toMatch(/users +live +2 +none +0\norders +live +1 +none/);
  expect(await cli.json(['rebuild', '--cancel'])).toEqual({ cancelled: [] });
});

test('an interrupted rebuild ends with 130', async () => {
  expect(await cliOn(SHOP)(['rebuild'], { signal: AbortSignal.abort() })).toMatchObject({ exitCode: 130 });
});

test('the status says why the last rebuild failed, until one succeeds', async () => {
  const cli = cliOn(TICKETS);
  vi.stubEnv('TICKETS_FIXED', '1');
  // Among many, so that it is none of the samples that would keep the failing code from starting.
  await cli.load(Array.from({ length: 100 }, (_, floor) => opened(`t${floor}`, floor)));
  await cli.text(['rebuild']);

  vi.stubEnv('TICKETS_FIXED', '');
  expect(await cli(['rebuild', 'halting'])).toMatchObject({ exitCode: 6 });
  const { stdout } = await cli(['status']);
  expect(stdout).toMatch(/halting +live[^]*\nThe last rebuild of halting failed: .*no such floor/);
  expect(stdout).not.toContain('hunter2');

  vi.stubEnv('TICKETS_FIXED', '1');
  await cli.text(['rebuild', 'halting']);
  expect(await cli.text(['status'])).not.toContain('The last rebuild');
});

test('verify ends with 1 on a difference, and --repair mends it', async () => {
  const cli = cliOn(SHOP);
  await cli.load(manyUsers(3));
  await cli.text(['rebuild']);
  const { tables } = (await cli.json(['status'])).projections[0];
  const store = await embedded.open(cli.store);
  await store.commit({ writes: [{ table: { name: tables.rows, spread: 'hash' }, deletes: ['1'] }] });
  await store.close();

  expect(await cli(['verify'])).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(/missing +\(rows\) +1\n/) });
  expect((await cli(['verify', 'users', '--repair'])).stdout).toContain('Repaired 1.');
  expect(await cli.text(['verify', 'users'])).toMatch(/no faults\.\nusers: 3 rows and 6 entries, no differences\.\n$/);
});

test('a halted projection fails its query and the status, until it is fixed', async () => {
  const cli = cliOn(TICKETS);
  await cli.load([opened('a', 13)]);
  expect(await cli(['query', 'halting'])).toMatchObject({
    exitCode: 6,
    stderr: expect.stringMatching(/"ticket-a" at position .*no such floor.*\nFix the handler/),
  });
  expect(await cli(['status'])).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(/halting +halted/) });
  vi.stubEnv('TICKETS_FIXED', '1');
  await cli.text(['resume', 'halting']);
  expect((await cli.json(['query', 'halting'])).items).toHaveLength(1);
});

test('parked events are listed, discarded and retried', async () => {
  const cli = cliOn(TICKETS);
  await cli.load([opened('a', 13), opened('b', 13), opened('c', 1)]);
  await cli.text(['rebuild', 'parking']);
  expect(await cli.text(['parked', 'list', 'parking'])).toMatch(/a +Opened +ticket-a +0 +a1 .*no such floor/);
  expect(fromLines(await cli.text(['parked', 'list', 'parking', 'b', '--stuck', '--json']))).toMatchObject([
    { id: 'b' },
  ]);
  expect(await cli(['parked', 'retry', 'parking'])).toMatchObject({ exitCode: 1 });
  expect(await cli(['parked', 'discard', 'parking', 'a'])).toMatchObject({ exitCode: 2 });
  expect(await cli.json(['parked', 'discard', 'parking', 'a', 'a1'])).toEqual({ parked: 1, discarded: true });
  expect(await cli.text(['parked', 'discard', 'parking', 'a', 'a1'])).toContain('Already discarded');
  expect(fromLines(await cli.text(['parked', 'list', 'parking', '--json']))).toMatchObject([{ id: 'b' }]);
  vi.stubEnv('TICKETS_FIXED', '1');
  expect(await cli.json(['parked', 'retry', 'parking', 'b'])).toEqual({ parked: 0 });
  expect(await cli.text(['query', 'parking', 'byPlace', '--ids'])).toBe('c\nb\n');
});

test("a password in a handler's error shows nowhere", async () => {
  const cli = cliOn(TICKETS);
  await cli.load([opened('a', 13)]);
  await cli.text(['rebuild', 'parking']);
  for (const argv of [['query', 'halting'], ['status'], ['parked', 'list', 'parking']]) {
    for (const { stdout, stderr } of [await cli(argv), await cli([...argv, '--json'])]) {
      expect(stdout + stderr).toContain('db://***@localhost');
      expect(stdout + stderr).not.toContain('hunter2');
    }
  }
});

test('advise prints each flag with its reason, and --strict ends with 1 on any', async () => {
  const cli = cliOn(SHOP);
  await cli.load(manyUsers(150));
  expect(await cli(['advise', 'users'])).toMatchObject({ exitCode: 5, stderr: expect.stringContaining('rebuild') });
  await cli.text(['rebuild']);
  expect(await cli.text(['advise', 'users'])).toMatch(
    /byEmail on email: good[^]*byCity on city: flagged\n {2}few-values: /,
  );
  expect(await cli(['advise', 'users', 'byCity', '--strict'])).toMatchObject({ exitCode: 1 });
  expect(await cli.text(['advise', 'users', '--field', 'city', 'name', '--strict'])).toContain('on city, name: good');
});
