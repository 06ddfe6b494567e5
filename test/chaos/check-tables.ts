import { isDeepStrictEqual } from 'node:util';
import type { App } from 'indextable';
import pRetry from 'p-retry';
import type { ChaosApp } from './app.js';
import { groupBy } from './group-by.js';
import { emailIn, type History } from './history.js';
import type { Follower } from './joined-model.js';
import { HAVING } from './releases.js';

const SETTLING_MS = 90_000;
const SETTLED = { waitFor: 'latest', timeout: SETTLING_MS, limit: 10_000 } as const;

/** Once the faults are over, every table must equal the plain fold, and the app must be healthy, unaided. */
export async function checkTables(
  app: App,
  { tallies, joined, users, hasErasures }: ChaosApp,
  release: number,
  { countersIn, holdings, joined: { rows: followers }, people }: History,
): Promise<string[]> {
  const violations: string[] = [];
  const compare = async (table: string, stored: Promise<{ items: readonly unknown[] }>, expected: unknown[]) => {
    const { items } = await stored.catch((error) => ({ items: [String(error)] }));
    if (isDeepStrictEqual(items, expected)) return;
    const at = [...expected, null].findIndex((item, at) => !isDeepStrictEqual(item, items[at]));
    violations.push(`${table} holds ${JSON.stringify(items[at])} where a replay has ${JSON.stringify(expected[at])}`);
  };
  const rowsOf = async (projection: string) => {
    const items = [];
    for await (const found of app.query(projection).scan({ waitFor: 'latest', timeout: SETTLING_MS }))
      items.push(found);
    return { items };
  };

  const rows = [...countersIn(release)].map(([id, states]) => ({ id, row: states.at(-1)! })).sort(by(({ id }) => id));
  const byDigit = rows.toSorted(by(({ row }) => row.digit * 1e7 + row.trail)).map(({ id }) => id);
  for (const projection of tallies) {
    const { index } = app.query(projection);
    await compare(projection.name, rowsOf(projection.name), rows);
    await compare(`${projection.name}.byKind`, index.byKind.list([], SETTLED), rows);
    await compare(`${projection.name}.byDigit`, index.byDigit.ids([], SETTLED), byDigit);
  }
  const found = followers.map((row) => ({ id: row.id, row }));
  const byLeader = followers.toSorted(by(({ leader }) => leader?.amount ?? 0)).sort(by(({ leaderId }) => leaderId));
  for (const { name } of joined) {
    const { index, totals } = app.query(name);
    await compare(name, rowsOf(name), found);
    await compare(
      `${name}.byLeader`,
      index.byLeader!.ids([], SETTLED),
      byLeader.map(({ id }) => id),
    );
    if (HAVING.computedIndex.includes(release))
      await compare(`${name}.byShelf`, index.byShelf!.list([], SETTLED), found);
    for (const [table, groups] of Object.entries(totalsOf(byLeader, release))) {
      await compare(`${name}.totals.${table}`, totals[table]!.list([], SETTLED), groups);
    }
  }
  const owners = [...holdings]
    .map(([id, { email }]) => ({ id, row: { email: emailIn(release, email) } }))
    .sort(by(({ id }) => id));
  const byEmail = owners.toSorted(by(({ row }) => row.email.toLowerCase())).map(({ id }) => id);
  await compare('users', rowsOf('users'), owners);
  await compare('users.byEmail', app.query(users).index.byEmail.ids([], SETTLED), byEmail);

  if (hasErasures) {
    for (const [name, rows] of Object.entries(people.rows)) {
      await compare(name, rowsOf(name), rows.toSorted(by(({ id }) => id)));
    }
    const byHandle = people.rows.people.toSorted(by(({ row }) => row.handle));
    await compare('people.byHandle', app.query('people').index.byHandle!.list([], SETTLED), byHandle);
    const secrets = people.rows.friends.flatMap(({ row }) => row.friend?.secret ?? []).sort();
    const bySecret = [...groupBy(secrets, String)].map(([key, { length }]) => ({ key, count: length, sum: {} }));
    await compare('friends.totals.bySecret', app.query('friends').totals.bySecret!.list([], SETTLED), bySecret);
  }

  const beHealthy = async () => {
    const { problems, projections } = await app.status();
    const busy = projections.filter(({ state, rebuild }) => state !== 'live' || rebuild).map(({ name }) => name);
    if (problems.length + busy.length > 0)
      throw new Error(`the app stays unwell: ${[...problems, ...busy].join('; ')}`);
  };
  await pRetry(beHealthy, { retries: Infinity, factor: 1, minTimeout: 500, maxRetryTime: SETTLING_MS }).catch((error) =>
    violations.push(error.message),
  );
  return violations;
}

function totalsOf(byLeader: Follower[], release: number) {
  const sumOf = (rows: Follower[], field: 'count' | 'total') => rows.reduce((sum, row) => sum + row[field], 0);
  const leaders = new Map(byLeader.flatMap(({ leaderId, leader }) => (leader ? [[leaderId, leader] as const] : [])));
  return {
    all: [{ key: [], count: byLeader.length, sum: { count: sumOf(byLeader, 'count') } }],
    byLeader: [...leaders].map(([id, { nth, amount }]) => {
      const rows = byLeader.filter(({ leaderId }) => leaderId === id);
      const sum = { total: sumOf(rows, 'total'), 'leader.amount': amount * rows.length };
      return { key: [id, nth], count: rows.length, sum };
    }),
    ...(HAVING.addedTotals.includes(release) && {
      byId: byLeader
        .toSorted(by(({ id }) => id))
        .map(({ id, count, total }) => ({ key: id, count: 1, sum: { count, total } })),
    }),
  };
}

function by<Item>(keyOf: (item: Item) => string | number) {
  return (one: Item, other: Item) => Number(keyOf(one) > keyOf(other)) - Number(keyOf(one) < keyOf(other));
}
