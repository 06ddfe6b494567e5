import { describe, expect, test } from 'vitest';
import shop from '../../examples/shop/indextable.config.js';
import { orders } from '../../examples/shop/orders.js';
import { user, users } from '../../examples/shop/users.js';
import { everyItem, tablesOf, trace } from '../erasure/traces.js';
import { collect, latest, openApp } from '../support/apps.js';
import { expectError } from '../support/outcomes.js';
import { stores, type TestStore } from '../support/stores.js';
import { savedStores } from './saved-stores.js';

const ada = { userId: 'u1', email: 'ada@example.com', name: 'Ada', city: 'São Paulo' };
const NEW_EMAIL = 'ada@new.example.com';
const OTHER = 'an id with spaces';

/** Ada's first email is in a filed page, and her second in the tail. */
async function openSaved(kind: TestStore) {
  const [store, find] = [kind.fresh(), trace('ada@')];
  await savedStores[kind.name].restore(1, store);
  const saved = await everyItem(store);
  const app = await openApp(shop, { store, repair: false });
  // The hashes of her emails and of her first command are known to the trace once this process has made them.
  const rival = await openApp(shop, { store: kind.fresh(), workers: false });
  await rival.dispatch('RegisterUser', ada, { idempotencyKey: 'first' });
  await rival.dispatch('ChangeEmail', { userId: 'u1', email: NEW_EMAIL });
  await rival.close();
  const found = (await find(store)).filter((item) => saved.includes(item));
  expect(tablesOf(found)).toEqual(
    expect.arrayContaining(['log.pages', 'log.streams', 'users.rows', 'users.index.byEmail']),
  );
  for (const kind of ['claim-', 'key-']) expect(found.join()).toContain(kind);

  const expectWhole = async () => {
    expect(await app.verify(users)).toMatchObject({ ok: true });
    expect(await app.verify(orders)).toMatchObject({ ok: true });
    expect(await app.verifyLog()).toMatchObject({ faults: [] });
    expect((await app.status()).projections.map(({ generation }) => generation)).toEqual([1, 1]);
  };
  const register = (userId: string, email: string) => app.dispatch('RegisterUser', { ...ada, userId, email });
  return { app, register, expectWhole, traces: () => find(store) };
}

describe.for(stores.filter(({ available }) => available))('a saved $name store of format 1', (kind) => {
  test('can be erased from, in the tables that it came with', async () => {
    const { app, register, expectWhole, traces } = await openSaved(kind);

    const { streams, dropped } = await app.erase(['user-u1', 'order-o1', 'order-o140']);

    expect([streams.map(({ events }) => events), dropped]).toEqual([[2, 1, 1], []]);
    expect(await traces()).toEqual([]);
    expect((await collect(app.query(users).scan())).map(({ id }) => id)).toEqual([OTHER]);
    expect(await app.query(orders).index.byCustomer.count('u1')).toBe(138);
    expect(await collect(app.readAll())).toHaveLength(139);
    await expectWhole();
    await expectError(app.dispatch('RegisterUser', ada, { idempotencyKey: 'first' }), 'stream-deleted');
    await register('u2', NEW_EMAIL);
    await expectError(register('u3', 'strasse@example.com'), 'duplicate-key');
  });

  test('can be redacted', async () => {
    const { app, register, expectWhole, traces } = await openSaved(kind);
    const gone = { email: 'gone@example.com' };

    await app.redact('user-u1', { UserRegistered: { ...gone, name: '' }, EmailChanged: gone });

    expect(await traces()).toEqual([]);
    expect((await app.query(users).index.byEmail.get(gone.email))?.row).toEqual({ ...gone, name: '', city: ada.city });
    expect((await app.load(user, 'u1')).state).toEqual(gone);
    expect((await collect(app.read('user-u1')))[0]?.metadata).toEqual({ source: 'fixture' });
    await expectWhole();
    expect(await app.dispatch('RegisterUser', ada, { idempotencyKey: 'first' })).toMatchObject({ revision: 0 });
    await expectError(register('u3', gone.email), 'duplicate-key');
    await register('u2', NEW_EMAIL);
    expect((await app.query(users).index.byEmail.get(NEW_EMAIL, latest))?.id).toBe('u2');
  });
});
