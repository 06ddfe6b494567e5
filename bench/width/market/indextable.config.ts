import { defineApp } from 'indextable';
import { customer, order, product } from './aggregates.js';
import { customers, orders, parcels } from './projections.js';
import { fulfilment, refunds } from './reactions.js';

export default defineApp({
  aggregates: [customer, product, order],
  projections: [customers, orders, parcels],
  reactions: [fulfilment, refunds],
});
