// Writes until the store's file may grow no further, and prints how each command ended.
import { createApp } from 'indextable';
import { domain } from '../../support/domain.js';

const app = await createApp(domain, { store: process.argv[2] });
const outcomes = [];
for (let n = 0; n < 100; n++) {
  const sent = app.dispatch('Note', { id: `${n}`, notes: ['x'.repeat(200_000)] });
  outcomes.push(await sent.then(() => 'ok').catch((error) => error.code));
}
await app.close().catch(() => undefined);
console.log(JSON.stringify(outcomes));
