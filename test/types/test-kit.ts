import { givenLog } from 'indextable/testing';
import { orders } from './marketplace.js';

const scenario = givenLog(orders, []);
const own = { customerId: 'c1', status: 'paid' as const, placedAt: new Date(), lines: [], watcherIds: [], cents: 0 };
const figures = { count: 1, sum: { 'lines.cents': 5 } };

await scenario.thenRows({ o1: { ...own, customer: { name: 'Ada', city: 'Lyon' }, watchers: [] } });
await scenario.thenTotal('revenue', ['2024-03', 's1'], figures);
await scenario.thenTotal('byCategory', 'books', undefined);
await scenario.thenTotal('all', [], { count: 1 });

// @ts-expect-error The joins are part of a row.
await scenario.thenRows({ o1: own });
// @ts-expect-error It has no such totals.
await scenario.thenTotal('profit', [], undefined);
// @ts-expect-error The key has two parts.
await scenario.thenTotal('revenue', '2024-03', figures);
// @ts-expect-error It sums another path.
await scenario.thenTotal('revenue', ['2024-03', 's1'], { count: 1, sum: { cents: 5 } });
// @ts-expect-error The sums are missing.
await scenario.thenTotal('revenue', ['2024-03', 's1'], { count: 1 });
