import { defineApp, defineEvents, defineProjection } from 'indextable';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { latest, openApp } from '../support/apps.js';
import { meterReads } from '../support/store-spies.js';
import { mongodb, stores } from '../support/stores.js';
import { profile } from './profile.js';

const order = z.object({ customer: z.string(), number: z.number() });
const orders = defineProjection({
  name: 'orders',
  version: 1,
  events: defineEvents({ Placed: order }),
  category: 'order',
  row: order,
  on: { Placed: (_, { data }) => data },
  indexes: { byCustomer: { key: 'customer', sort: 'number' } },
});

export function testLargeKey(count: number): void {
  const limit = 500;
  test.for(stores.filter(({ available }) => available))(
    `one customer's ${count} orders page completely, the last page at the cost of the first, on the $name store`,
    async (store) => {
      const target = store.fresh();
      const app = await openApp(defineApp({ projections: [orders] }), { store: target });
      await app.import(
        (function* () {
          for (let number = 0; number < count; number++) {
            yield { stream: `order-${number}`, type: 'Placed', data: { customer: 'ada', number } };
          }
        })(),
      );
      const { byCustomer } = app.query(orders).index;
      expect(await byCustomer.count('ada', { ...latest, timeout: 600_000 })).toBe(count);
      expect((await byCustomer.keys()).items).toEqual([{ key: 'ada', count }]);

      const cursors: (string | null)[] = [null];
      let next = 0;
      do {
        const { items, cursor } = await byCustomer.list('ada', { limit, cursor: cursors.at(-1) });
        expect(items.every(({ row }) => row.number === next++)).toBe(true);
        cursors.push(cursor);
      } while (cursors.at(-1) !== null);
      expect(next).toBe(count);

      const meter = meterReads('orders');
      for (const cursor of [null, cursors.at(-2)]) {
        const readPage = () => byCustomer.list('ada', { limit, cursor });
        expect((await meter(readPage)).documents).toBeLessThanOrEqual(2 * (limit + 1));
        if (store !== mongodb) continue;
        const examined = (await profile(target, 'orders', readPage)).reduce((sum, op) => sum + op.keysExamined, 0);
        expect(examined).toBeGreaterThanOrEqual(2 * limit);
        expect(examined).toBeLessThan(4 * limit);
      }
    },
  );
}
