// `npx tsx test/format/save-format.ts`, once for each new format version: saves a small shop from each store.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createApp } from 'indextable';
import shop from '../../examples/shop/indextable.config.js';
import { FORMAT_VERSION } from '../../src/store/store.js';
import { startReplicaSet, withDatabase } from '../support/mongodb-servers.js';
import { savedStores } from './saved-stores.js';

async function fill(store: string): Promise<void> {
  const app = await createApp(shop, { store });
  const ada = { userId: 'u1', email: 'ada@example.com', name: 'Ada', city: 'São Paulo' };
  await app.dispatch('RegisterUser', ada, { idempotencyKey: 'first', metadata: { source: 'fixture' } });
  await app.dispatch('RegisterUser', {
    ...ada,
    userId: 'an id with spaces',
    email: 'Straße@example.com',
    name: 'Nul\0',
  });
  // One by one, so that some pages are filed by stream and some not yet.
  for (let day = 1; day <= 140; day++) {
    await app.dispatch('PlaceOrder', {
      orderId: `o${day}`,
      customerId: 'u1',
      total: day,
      placedAt: new Date(Date.UTC(2026, 0, day)),
    });
  }
  await app.dispatch('ChangeEmail', { userId: 'u1', email: 'Ada@new.example.com' });
  for (const name of ['users', 'orders']) await app.query(name).get('', { waitFor: 'latest' });
  await app.close();
}

const folder = mkdtempSync(join(tmpdir(), 'indextable-format-'));
const server = await startReplicaSet();
try {
  for (const [name, store] of [
    ['embedded', folder],
    ['mongodb', withDatabase(server.url, 'shop')],
  ] as const) {
    await fill(store);
    await savedStores[name].save(FORMAT_VERSION, store);
  }
} finally {
  await server.stop();
  rmSync(folder, { recursive: true });
}
