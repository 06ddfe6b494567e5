import { defineApp } from 'indextable';
import { order, orders } from './orders.js';
import { user, users } from './users.js';

export default defineApp({ aggregates: [user, order], projections: [users, orders] });
