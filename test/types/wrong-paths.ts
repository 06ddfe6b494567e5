import { defineProjection } from 'indextable';
import { customers, events, Order, table } from './marketplace.js';

// Each statement has one mistake. The test reads what the compiler says of it.

const orders = { name: 'a', version: 1, events, row: Order, on: {} };

defineProjection({ ...orders, indexes: { by: { key: 'lines.selerId' } } });

defineProjection({ ...orders, indexes: { by: { key: 'status', where: { cents: { above: 5 } } } } });

defineProjection({ ...orders, indexes: { by: { key: 'status', where: { cents: { from: 5, below: 9 } } } } });

defineProjection({ ...orders, totals: { by: { key: 'status', sum: ['lines.sellerId'] } } });

defineProjection({ ...orders, totals: { by: { key: 'status', summ: ['cents'] } } });

defineProjection({ ...orders, joins: { customer: { from: customers, by: 'custmerId', copy: ['name'] } } });

defineProjection({ ...orders, joins: { customer: { from: customers, by: 'customerId', copy: ['nmae'] } } });

await table.index.bySeller.list('s1', { where: { 'address.zap': '01' } });

await table.index.bySeller.list('s1', { where: { cents: { over: 1 } } });
