import { defineProjection, type defineEvents } from 'indextable';
import { z } from 'zod';
import { HAVING, SINCE } from './releases.js';

type Added = Record<string, number | string>;
type Events = ReturnType<typeof defineEvents<{ Added: z.ZodType<Added> }>>;

/**
 * Each counter follows one of four, of which three are busy. So most commands change a quarter of the rows through the
 * join, and a row's own events move it to another leader.
 */
export function followersOf(release: number, events: Events) {
  const amountOf = (data: Added) => (release >= SINCE.cents ? Number(data.cents) / 100 : Number(data.amount));
  const common = { version: 1, events, category: 'counter' };
  const leaders = defineProjection({
    ...{ ...common, name: 'leaders', row: z.object({ nth: z.number(), amount: z.number() }) },
    // Now and then the row goes, until the next event brings it back.
    on: { Added: (_, { data }) => (amountOf(data) % 5 ? { nth: Number(data.nth), amount: amountOf(data) } : null) },
  });

  const hasShelves = HAVING.computedIndex.includes(release);
  return (name: string, options: { partitions: number; inline?: boolean }) =>
    defineProjection({
      ...{ ...common, name, ...options },
      row: z.object({ id: z.string(), count: z.number(), total: z.number(), leaderId: z.string() }),
      on: {
        Added: (row, { streamId, data }) => {
          const total = (row?.total ?? 0) + amountOf(data);
          return { id: streamId, count: (row?.count ?? 0) + 1, total, leaderId: `c${total % 4}` };
        },
      },
      joins: { leader: { from: leaders, by: 'leaderId', copy: ['nth', 'amount'] } },
      // The keys of the tables that come and go never change, so any read of one must find every counter.
      computed: hasShelves ? { shelf: (row) => row.id.toUpperCase() } : {},
      indexes: {
        byLeader: { key: 'leaderId', sort: 'leader.amount' },
        ...(hasShelves && { byShelf: { key: 'shelf', copy: 'all' } }),
      },
      totals: {
        all: { key: [], sum: ['count'] },
        byLeader: { key: ['leaderId', 'leader.nth'], sum: ['total', 'leader.amount'] },
        ...(HAVING.addedTotals.includes(release) && { byId: { key: 'id', sum: ['count', 'total'] } }),
      },
    });
}
