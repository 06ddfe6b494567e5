import { beforeAll, describe, expect, test } from 'vitest';
import shop from '../../examples/shop/indextable.config.js';
import { latest, openApp } from '../support/apps.js';
import { cliOn, fromLines, manyUsers, registered, SHOP, TICKETS } from './cli.js';

const opened = (id: string, postcode: string, floor: number) => ({
  stream: `ticket-${id}`,
  type: 'Opened',
  data: { postcode, floor },
});

describe('lookups', () => {
  const cli = cliOn(TICKETS);
  const byPlace = (...argv: string[]) => cli.json(['query', 'halting', 'byPlace', ...argv]);
  beforeAll(() =>
    cli.load([opened('a', '01234', -1), opened('b', '01234', 2), opened('c', '01234', 10), opened('d', '1234', 2)]),
  );

  test.each([
    [['01234'], 'abc'],
    [['01234', '-1'], 'a'],
    [['01234', '--from', '2'], 'bc'],
    [['01234', '--to', '10', '--order', 'desc'], 'ba'],
    [['--prefix', '12'], 'd'],
    [[], 'abcd'],
  ])('%j takes its types from the schema, and finds %s', async (argv, ids) => {
    expect(await byPlace(...argv, '--ids')).toEqual({ items: [...ids], cursor: null });
  });

  test('counts, keys and explanations', async () => {
    expect(await cli.text(['query', 'halting', 'byPlace', '01234', '--count'])).toBe('3\n');
    expect((await byPlace('1234', '--keys')).items).toEqual([{ key: ['1234', 2], count: 1 }]);
    expect(await cli.text(['query', 'halting', 'byPlace', '01234', '--explain'])).toBe(
      'id  postcode  floor\na   01234        -1\nb   01234         2\nc   01234        10\n\n2 hops: read 3 entries and 3 rows.\n',
    );
  });

  test('a page says how to go on', async () => {
    const { stderr } = await cli(['query', 'halting', 'byPlace', '--limit', '3']);
    expect(await byPlace(/--cursor=\S+/.exec(stderr)![0])).toMatchObject({ items: [{ id: 'd' }], cursor: null });
  });

  test('without an index it reads the table, and a missing row ends with 1', async () => {
    expect(await cli.json(['query', 'halting', '--limit', '1'])).toMatchObject({ items: [{ id: 'a' }], more: true });
    expect(await cli(['query', 'halting', '--id', 'z', '--json'])).toMatchObject({ exitCode: 1, stdout: 'null\n' });
  });

  test.each([
    [['nothing'], /unknown projection "nothing" \(known: halting, parking\)/],
    [['halting', 'byTime'], /unknown index "byTime"/],
    [['halting', 'byPlace', '01234', 'two'], /"floor" must be a number/],
    [['halting', '--count'], /--count needs an index/],
    [['halting', 'byPlace', '--count', '--ids'], /cannot be used with/],
    [['halting', 'byPlace', '--limit', '10001'], /from 1 to 10000/],
    [['halting', 'byPlace', '--cursor', '!'], /cursor/],
  ])('%j is refused', async (argv, message) => {
    expect(await cli(['query', ...argv])).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(message) });
  });
});

test('it builds only the projection that it reads, and --all gives every page', async () => {
  const cli = cliOn(SHOP);
  await cli.load(manyUsers(1_200));
  expect(fromLines(await cli.text(['query', 'users', 'byCity', 'London', '--all', '--json']))).toHaveLength(1_200);
  expect(fromLines(await cli.text(['query', 'users', '--all', '--json']))).toHaveLength(1_200);
  expect(JSON.parse((await cli(['status', '--json'])).stdout)).toMatchObject({
    problems: ['Projection "orders" is not built, and no worker runs it'],
    projections: [{ state: 'live' }, { state: 'not-built' }],
  });
});

test('a first build may take longer than a query usually waits, and shows its progress', async () => {
  const cli = cliOn(TICKETS);
  const padding = 'x'.repeat(50_000);
  await cli.load(Array.from({ length: 560 }, (_, n) => ({ ...opened(`${n}`, 'slow', 1), metadata: { padding } })));
  expect(await cli(['query', 'halting', 'byPlace', '--count'], { isTTY: true })).toMatchObject({
    stdout: '560\n',
    stderr: expect.stringMatching(/Replaying .*\/560 .*\/s .*s left/),
  });
});

test('it leaves the work to a running worker', async () => {
  const cli = cliOn(SHOP);
  let projected = 0;
  const worker = await openApp(shop, {
    store: cli.store,
    onActivity: (activity) => void (activity.type === 'batch' && activity.projection === 'users' && projected++),
  });
  const owners = async () =>
    (await worker.status()).projections.flatMap(({ partitions }) => partitions.map(({ owner }) => owner));
  await cli.load([registered(0)]);
  await Promise.all(['users', 'orders'].map((name) => worker.query(name).get('0', latest)));
  const [before, projectedBefore] = [await owners(), projected];
  await cli.load([registered(1)]);
  expect(await cli.json(['query', 'users', 'byCity', '--count'])).toEqual({ count: 2 });
  expect(await owners()).toEqual(before);
  await expect.poll(() => projected).toBeGreaterThan(projectedBefore);
});

test('it does not wait for a paused projection, and --stale answers from it', async () => {
  const cli = cliOn(SHOP);
  const count = ['query', 'users', 'byCity', '--count'];
  await cli.load([registered(1)]);
  await cli.text(count);
  await cli.text(['pause', 'users']);
  await cli.load([registered(2)]);
  expect(await cli(count)).toMatchObject({ exitCode: 5, stderr: expect.stringContaining('indextable resume users') });
  expect(await cli.text([...count, '--stale'])).toBe('1\n');
  await cli.text(['resume', 'users']);
  expect(await cli.text(count)).toBe('2\n');
});

test("users' text cannot steer the terminal", async () => {
  const cli = cliOn(SHOP);
  const text = 'a\u001b[2J\u009b31m\r\n\u202eb';
  await cli.load([{ ...registered(1, { name: text, city: text }), stream: `user-${text}` }]);
  for (const argv of [
    ['query', 'users'],
    ['query', 'users', '--id', text],
    ['query', 'users', '--all'],
    ['query', 'users', 'byCity', '--ids', '--all'],
    ['query', 'users', 'byCity', '--keys'],
    ['query', 'users', '--json'],
    ['advise', 'users'],
    ['export'],
    ['query', text],
    ['query', 'users', `--${text}`],
  ]) {
    const { stdout, stderr } = await cli(argv);
    expect(stdout + stderr).toContain('a\\u001b[2J\\u009b31m');
    expect((stdout + stderr).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  }
  expect((await cli.json(['query', 'users', '--id', text])).row.name).toBe(text);
});
