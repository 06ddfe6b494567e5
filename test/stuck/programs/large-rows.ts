// Catches a projection of large rows up, or verifies it, and prints how many rows are right.
import { createApp } from 'indextable';
import { largeRows } from '../large-rows.js';

const app = await createApp(largeRows, { store: process.argv[2], tuning: { cacheBytes: 8 * 1024 * 1024 } });
const touched = await app.query('large').index.byTouches!.count(1, { waitFor: 'latest', timeout: 100_000 });
const { ok } = await app.verify('large', { replay: false });
console.log(JSON.stringify({ touched, ok }));
await app.close();
