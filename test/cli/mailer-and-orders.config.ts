import { defineApp, defineProjection } from 'indextable';
import mailer, { events, Note } from './mailer.config.js';

const orders = defineProjection({
  ...{ name: 'orders', version: 1, events, category: 'order', row: Note },
  on: { Placed: (_, { data }) => data },
});

export default defineApp({ ...mailer, projections: [orders] });
