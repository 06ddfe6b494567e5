import { defineProjection } from 'indextable';
import { app, events, index, row } from './shop.js';

// Each statement has one mistake. The test reads what the compiler says of it.

defineProjection({
  name: 'a',
  version: 1,
  events,
  row,
  on: { Paid: (row) => row },
  indexes: { byCustomer: { key: 'custmer' } },
});

defineProjection({ name: 'a', version: 1, events, row, on: { Placed: (row) => row, Payed: () => null } });

await app.dispatch('Place', { id: 'a', customer: 'ada', total: '5' });

await index.byCustomer.list(7);

console.log((await index.byCustomer.list('ada')).items[0]?.row.total);
