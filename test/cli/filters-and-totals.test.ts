import { fileURLToPath } from 'node:url';
import { defineApp, defineProjection } from 'indextable';
import { beforeAll, describe, expect, test } from 'vitest';
import { latest, openApp } from '../support/apps.js';
import { embedded } from '../support/stores.js';
import { cliOn, fromLines, TICKETS } from './cli.js';
import { history, moved, placed } from './market.config.js';
import tickets from './tickets.config.js';

const MARKET = fileURLToPath(new URL('market.config.ts', import.meta.url));

describe('query', () => {
  const cli = cliOn(MARKET);
  const sales = (...argv: string[]) => ['query', 'sales', ...argv];
  beforeAll(() => cli.load(history));

  test.each([
    // The first builds the tables, and only then are there samples to tell the key's type.
    [['bySize', '1', '--ids'], 'b\nc\n'],
    [['bySeller', 's1', '--ids', '--distinct', '--all'], 'b\na\n'],
    [['byCity', '--count', '--where', '{"placedAt":{"to":"2024-04-01"},"size":"1"}'], '1\n'],
    [['byCity', '--totals'], 'buyer.city  count\n01234           1\nLyon            2\n'],
    [['byCity', 'Lyon', '--get'], 'buyer.city  count\nLyon            2\n'],
    [['all'], 'count\n    3\n'],
    [
      ['revenue', '2024-03', '--top', 'count', '--limit', '1'],
      'month    lines.sellerId  count  lines.cents\n2024-03  s1                  2          600\n',
    ],
  ])('%j', async (argv, output) => {
    expect(await cli.text(sales(...argv))).toBe(output);
  });

  test('totals as JSON, by the page, and for a key that no row has', async () => {
    const total = { key: ['2024-04', 's2'], count: 1, sum: { 'lines.cents': 50 } };
    const { stderr } = await cli(sales('revenue', '--limit', '2'));
    expect(await cli.json(sales('revenue', /--cursor=\S+/.exec(stderr)![0]))).toEqual({ items: [total], cursor: null });
    expect(fromLines(await cli.text(sales('revenue', '--from', '2024-04', '--all', '--json')))).toEqual([total]);
    expect(await cli.json(sales('revenue', '2024-04', '--top', 'lines.cents'))).toEqual({ items: [total] });
    expect(await cli.json(sales('revenue', '2024-04', 's2', '--get'))).toEqual(total);
    expect(await cli(sales('perSize', '2', '--get', '--json'))).toMatchObject({ exitCode: 1, stdout: 'null\n' });
  });

  test.each([
    [['profit'], /unknown index or totals "profit" \(known: byCity, .*revenue/],
    [['byCity', '--where', 'status=open'], /where: not valid JSON/],
    [['byCity', '--where', '{"state":"open"}'], /unknown field "state"/],
    [['byCity', '--keys', '--distinct'], /cannot be used with/],
    [['--where', '{}'], /--where needs an index/],
    [['revenue', '--count'], /--count needs an index/],
    [['bySeller', '--top', 'count'], /--top needs totals \(known: revenue/],
    [['revenue', '--top', 'cents'], /unknown sum "cents"/],
    [['revenue', '--top', 'count', '--all'], /cannot be used with/],
    [['revenue', '--id', 'a'], /--id takes no index or totals/],
    [['byMixed', '1'], /declare it in the totals/],
  ])('%j is refused', async (argv, message) => {
    expect(await cli(sales(...argv))).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(message) });
  });

  test("a total's key cannot steer the terminal", async () => {
    await cli.load([moved('3', 'a\u001b[2J'), placed('d', '3', '2024-05-01')]);
    expect(await cli.text(sales('byCity', '--totals'))).toContain('a\\u001b[2J');
  });
});

test('verify names a total that differs by its key, and repairs it', async () => {
  const cli = cliOn(MARKET);
  await cli.load(history.slice(0, 2));
  await cli.text(['rebuild']);
  const table = { name: (await cli.json(['status'])).projections[0].tables.totals.byCity, spread: 'range' } as const;
  const store = await embedded.open(cli.store);
  await store.commit({ writes: [{ table, deletes: ["'Lyon 00", "'Lyon 01"] }] });
  await store.close();

  const { stdout } = await cli(['verify', '--repair', '--no-replay']);
  expect(stdout).toMatch(/in +id or key\nmissing +totals.byCity +'Lyon 0\d\nRepaired 1\.\n$/);
  expect(await cli.json(['query', 'sales', 'byCity', 'Lyon', '--get'])).toMatchObject({ count: 1 });
});

test('status names the one unused table of a generation, and drop does not call it a generation', async () => {
  const cli = cliOn(TICKETS);
  const { name, version, events, row } = tickets.projections[0]!;
  const earlier = defineProjection({
    ...{ name, version, events, category: 'ticket', row: row as never, on: { Opened: () => null } },
    indexes: { byPlace: { key: ['postcode', 'floor'] } as never },
    totals: { all: { key: [] } },
  });
  const app = await openApp(defineApp({ projections: [earlier] }), { store: cli.store });
  await app.query(earlier).get('a', latest);
  await app.close();

  expect((await cli(['status'])).stdout).toMatch(/last used\nhalting +1 +indextable.halting.g1.totals.all +\d{4}-/);
  expect(await cli.text(['drop', 'halting'])).toBe('Dropped the unused tables of halting.\n');
  expect((await cli(['status'])).stdout).not.toContain('Nothing uses');
});
