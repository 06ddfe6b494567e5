import type { App, Page } from 'indextable';
import { expect } from 'vitest';
import { collect, latest } from '../support/apps.js';
import { fromUnits } from './exact-decimals.js';
import { entriesOf, groupsOf, isWithin, type Index, type JoinedRow, type Totals } from './nested-loops.js';
import type { Probe, Probed } from './order-tables.js';
import { compareLists, type Value } from './plain-model.js';

// Puts queries to an app, and compares each answer with that of the nested loops.

export interface Tables {
  indexes: Record<string, Probed<Index>>;
  totals: Record<string, Probed<Totals>>;
}

type Keyed = { parts: Value[] };
type Queries = ReturnType<typeof queriesOf>;

const queriesOf = (app: App<unknown>) => app.query('orders');

/** Gives how many queries found something. */
export async function expectAnswers(app: App<unknown>, { indexes, totals }: Tables, rows: JoinedRow[]) {
  const table = queriesOf(app);
  expect(await collect(table.scan(latest))).toEqual(rows.map(({ id, row }) => ({ id, row })));
  const found = await Promise.all([
    ...Object.entries(indexes).map(([name, index]) => expectEntries(table.index[name]!, index, rows)),
    ...Object.entries(totals).map(([name, each]) => expectGroups(table.totals[name]!, each, rows)),
  ]);
  return found.flat().filter((length) => length > 0).length;
}

async function expectEntries(index: Queries['index'][string], { table, probes }: Probed<Index>, rows: JoinedRow[]) {
  const all = entriesOf(table, rows);
  const toFound = ({ id, row }: (typeof all)[number]) => ({ id, row });
  expect(await collect(index.iterate([], latest)), JSON.stringify(table)).toEqual(all.map(toFound));
  // A lookup hides an entry that its row no longer gives; a count does not.
  expect(await index.count([], latest), JSON.stringify(table)).toBe(all.length);

  const check = async (probe: Probe) => {
    const { order, limit, where, distinct } = probe;
    const { key, bounds, select } = aim(probe, all, table.key.length);
    const expected = select(entriesOf(table, rows, where)).filter(
      ({ id }, at, entries) => !distinct || entries.findIndex((entry) => entry.id === id) === at,
    );
    const filter = { ...latest, ...bounds, where, distinct };
    const label = JSON.stringify({ table, key, ...filter, order, limit });
    const listed = await pagesOf((cursor) => index.list(key, { ...filter, order, limit, cursor }));
    expect(listed, label).toEqual(inPages(expected.map(toFound), limit));
    const ids = await pagesOf((cursor) => index.ids(key, { ...filter, order, limit, cursor }));
    expect(ids.flat(), label).toEqual(expected.map(({ id }) => id));
    expect(await index.count(key, filter), label).toBe(expected.length);
    return expected.length;
  };
  return Promise.all(probes.map(check));
}

async function expectGroups(totals: Queries['totals'][string], { table, probes }: Probed<Totals>, rows: JoinedRow[]) {
  const all = groupsOf(table, rows);
  type Group = (typeof all)[number];
  const toTotal = ({ parts, count, units }: Group) => ({
    key: parts.length === 1 ? parts[0] : parts,
    count,
    sum: Object.fromEntries(table.sum.map((path) => [path, fromUnits(units[path]!)])),
  });
  const whole = await totals.list([], { ...latest, limit: 10_000 });
  expect(whole.items, JSON.stringify(table)).toEqual(all.map(toTotal));

  const check = async (probe: Probe) => {
    const { order, limit } = probe;
    const { key, bounds, select } = aim(probe, all, table.key.length);
    const by = table.sum[probe.by % (table.sum.length + 1)] ?? 'count';
    const label = JSON.stringify({ table, key, ...bounds, order, limit, by });
    const expected = select(all);
    const listed = await pagesOf((cursor) => totals.list(key, { ...latest, ...bounds, order, limit, cursor }));
    expect(listed, label).toEqual(inPages(expected.map(toTotal), limit));

    const sizeOf = ({ units, count }: Group) => units[by] ?? BigInt(count);
    const largest = expected.toSorted(
      (one, other) => Number(sizeOf(other) - sizeOf(one)) || compareLists(one.parts, other.parts),
    );
    const top = await totals.top(key, { ...latest, ...bounds, by, limit });
    expect(top.items, label).toEqual(largest.slice(0, limit).map(toTotal));

    // Parts of different groups may make a key that no row has.
    const mixed = table.key.map((_, part) => all[(probe.at + part * probe.by) % all.length]?.parts[part] ?? null);
    const group = all.find(({ parts }) => compareLists(parts, mixed) === 0);
    expect(await totals.get(mixed, latest), label).toEqual(group && toTotal(group));
    return expected.length;
  };
  return Promise.all(probes.map(check));
}

/** Turns a probe's positions into a key and bounds. `select` keeps what is within those, in the probe's order. */
function aim(probe: Probe, all: Keyed[], keyLength: number) {
  const partsAt = (at: number) => all[at % all.length]?.parts ?? [];
  const key = partsAt(probe.at).slice(0, Math.min(probe.parts, keyLength));
  const boundAt = (at?: number) => (at === undefined ? undefined : (partsAt(at)[key.length] ?? undefined));
  const bounds = { from: boundAt(probe.from), to: boundAt(probe.to) };
  const select = <Item extends Keyed>(items: Item[]) => {
    const within = items.filter(
      ({ parts }) => compareLists(parts.slice(0, key.length), key) === 0 && isWithin(parts[key.length]!, bounds),
    );
    return probe.order === 'desc' ? within.reverse() : within;
  };
  return { key, bounds, select };
}

async function pagesOf<Item>(read: (cursor: string | null) => Promise<Page<Item>>): Promise<Item[][]> {
  const pages = [await read(null)];
  while (pages.at(-1)!.cursor !== null) pages.push(await read(pages.at(-1)!.cursor));
  return pages.map(({ items }) => items);
}

function inPages<Item>(items: Item[], limit: number): Item[][] {
  const length = Math.max(1, Math.ceil(items.length / limit));
  return Array.from({ length }, (_, page) => items.slice(page * limit, (page + 1) * limit));
}
