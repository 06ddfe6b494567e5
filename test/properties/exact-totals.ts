import fc from 'fast-check';
import { defineApp, defineEvents, defineProjection, type PortableEvent } from 'indextable';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { latest, openApp } from '../support/apps.js';
import { seed } from '../support/seed.js';
import { stores } from '../support/stores.js';
import { fromUnits, toUnits } from './exact-decimals.js';

const CHANGES_PER_IMPORT = 2_000;
const ACCOUNTS = ['a', 'b', 'c'];
const AMOUNTS = [0.1, 0.2, 0.3, 1e-7, 1e15, 1e21, 1 / 3, 19.99, 7, Number.MAX_SAFE_INTEGER];

const Entry = z.object({ account: z.string(), amount: z.number() });
type Entry = z.infer<typeof Entry>;

const entries = defineProjection({
  name: 'entries',
  version: 1,
  events: defineEvents({ Added: Entry, Removed: z.object({}) }),
  row: Entry,
  on: { Added: (_, { data }) => data, Removed: () => null },
  totals: { byAccount: { key: 'account', sum: ['amount'] } },
  partitions: 2,
});

const anyChange = fc.record({
  id: fc.nat(1_999),
  account: fc.constantFrom(...ACCOUNTS),
  amount: fc.constantFrom(...AMOUNTS, ...AMOUNTS.map((amount) => -amount)),
});

const exactTotalsOf = (held: Map<number, Entry>) =>
  ACCOUNTS.flatMap((key) => {
    const own = [...held.values()].filter(({ account }) => account === key);
    const units = own.reduce((sum, { amount }) => sum + toUnits(amount), 0n);
    return own.length > 0 ? [{ key, count: own.length, sum: { amount: fromUnits(units) } }] : [];
  });

export function testExactTotals(count: number): void {
  test.for(stores.filter(({ available }) => available))(
    `after ${count} additions and removals, live totals equal rebuilt ones and exact arithmetic, on $name`,
    async ({ fresh }) => {
      const app = await openApp(defineApp({ projections: [entries] }), { store: fresh() });
      const held = new Map<number, Entry>();
      const expectExact = async () =>
        expect((await app.query(entries).totals.byAccount.list([], latest)).items).toEqual(exactTotalsOf(held));
      const toggle = ({ id, ...data }: Entry & { id: number }): PortableEvent => {
        if (held.delete(id)) return { stream: `entry-${id}`, type: 'Removed', data: {} };
        held.set(id, data);
        return { stream: `entry-${id}`, type: 'Added', data };
      };

      // Each wait ends a batch, so the changes go through the stored sums and do not cancel out in memory.
      await expectExact();
      const changes = fc.sample(anyChange, { seed, numRuns: count, unbiased: true });
      for (let from = 0; from < count; from += CHANGES_PER_IMPORT) {
        await app.import(changes.slice(from, from + CHANGES_PER_IMPORT).map(toggle));
        await expectExact();
      }

      // The large amounts round away any error in the small ones, so look at those alone too.
      const all = [...held].map(([id, entry]) => ({ id, ...entry }));
      for (const smallest of [1e14, 1e-6]) {
        const larger = all.filter(({ amount }) => Math.abs(amount) > smallest);
        await app.import(larger.map(toggle));
        await expectExact();
        await app.import(larger.map(toggle));
      }
      expect((await app.verify('entries', { log: false })).differences).toEqual([]);
      await app.rebuild('entries');
      await expectExact();
    },
  );
}
