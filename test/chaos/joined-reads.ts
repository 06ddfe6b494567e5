import type { App, WaitOptions } from 'indextable';
import type { Follower, JoinedAnswer } from './joined-model.js';
import { HAVING } from './releases.js';

type Read = (id: string, wait: WaitOptions) => Promise<JoinedAnswer>;

/** The ways to read a joined projection after a command to a counter, and whether each must give every counter. */
export function joinedReadsOf(app: App, projection: string, release: number): { read: Read; givesAll?: true }[] {
  const table = app.query<Follower>(projection);
  const { index, totals } = table;
  const rowsIn = ({ items }: { items: { row: Follower }[] }) => ({ rows: items.map(({ row }) => row) });

  const ownRow: Read = async (id, wait) => ({ rows: [(await table.get(id, wait))?.row ?? null] });
  const followers: Read = (id, wait) => index.byLeader!.list(id, wait).then(rowsIn);
  const shelves: Read = (_, wait) => index.byShelf!.list([], wait).then(rowsIn);
  const groups: Read = async (_, wait) => {
    const { items } = await totals.byLeader!.list([], wait);
    return { leaders: items.map(({ key }) => key as [string, number]) };
  };
  const grandTotal: Read = async (_, wait) => {
    const total = await totals.all!.get([], wait);
    return { grandTotal: { rows: total?.count ?? 0, events: total?.sum.count ?? 0 } };
  };
  const sums: Read = async (_, wait) => {
    const { items } = await totals.byId!.list([], wait);
    return { sums: items.map(({ key, sum }) => ({ id: String(key), count: sum.count!, total: sum.total! })) };
  };
  return [
    ...[ownRow, followers, groups, grandTotal].map((read) => ({ read })),
    ...(HAVING.computedIndex.includes(release) ? [{ read: shelves, givesAll: true as const }] : []),
    ...(HAVING.addedTotals.includes(release) ? [{ read: sums, givesAll: true as const }] : []),
  ];
}
