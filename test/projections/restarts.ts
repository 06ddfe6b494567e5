import { expect, test } from 'vitest';
import { defineApp } from 'indextable';
import { latest, openApp } from '../support/apps.js';
import { commandsOnly, counters } from '../support/domain.js';
import { stores, type TestStore } from '../support/stores.js';

export function testRestarts(restarts: Partial<Record<TestStore['name'], number>>): void {
  for (const store of stores.filter(({ name, available }) => available && name in restarts)) {
    const count = restarts[store.name]!;
    test(`each event takes effect once over ${count} restarts, on the ${store.name} store`, async () => {
      const options = { store: store.fresh() };
      const writer = await openApp(commandsOnly, options);
      for (let total = 1; total <= count; total++) {
        await writer.dispatch('Add', { id: 'a' });
        const worker = await openApp(defineApp({ projections: [counters] }), options);
        expect((await worker.query(counters).index.byTotal.list([], latest)).items).toEqual([
          { id: 'a', row: { total } },
        ]);
        await worker.close();
      }
    });
  }
}
