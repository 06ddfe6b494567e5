import { limits } from 'indextable';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { latest, openApp, setUps } from '../support/apps.js';
import { eventually, expectError, times } from '../support/outcomes.js';
import { around, touches } from '../support/store-spies.js';
import { embedded } from '../support/stores.js';
import { customer, customersWith, gone, groupsOf, idsOf, joined, line, order, ordersWith, tableOf } from './market.js';

const byCity = { indexes: { byCity: { key: 'customer.city' } }, totals: { perCity: { key: 'customer.city' } } };
const customerOf = async (app, id: string) => (await tableOf(app).get(id, latest))?.row.customer;

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('a join follows the other row as it comes late, changes, goes and returns', async () => {
    const app = await openApp(ordersWith({ ...joined(), ...byCity, partitions: 2 }), await fresh());
    await app.import([...times(4, (id) => order(id)), order('none', { customerId: null })]);
    expect([await customerOf(app, '0'), await customerOf(app, 'none')]).toEqual([null, null]);
    for (const city of ['Lyon', 'Oslo', null, 'Lyon']) {
      const { position } = await app.import([city ? customer('a', city) : gone('Customer', 'a')]);
      expect(await idsOf(app, 'byCity', [], { waitFor: position })).toEqual(city ? ['0', '1', '2', '3'] : []);
      expect(await groupsOf(app, 'perCity')).toEqual(city ? [[city, 4]] : []);
      expect(await customerOf(app, '3')).toEqual(city && { name: 'A', city });
    }
    expect(await app.verify('orders')).toMatchObject({ ok: true });
  });
});

test('handlers never see a join, and may not write one', async () => {
  const seen: object[] = [];
  const on = { OrderSet: (row, { data }) => (seen.push(row), data.day === 3 ? { ...data, customer: 1 } : data) };
  const app = await openApp(ordersWith({ ...joined(), on, row: z.looseObject({ customerId: z.string() }) }));
  await app.import([customer('a', 'Lyon'), order(1)]);
  expect(await customerOf(app, '1')).toMatchObject({ city: 'Lyon' });
  await app.import([order(1, { day: 2 }), order(1, { day: 3 })]);
  await expectError(customerOf(app, '1'), 'halted', 'the row has a field where join "customer" belongs');
  expect(seen.filter(Boolean).map((row) => 'customer' in row)).toEqual([false, false]);
});

test('a parked row follows its join, and has it again once it is retried', async () => {
  let fails = true;
  const on = { OrderSet: (_, { data }) => (fails && data.day === 2 ? expect.fail('not today') : data) };
  const app = await openApp(ordersWith({ ...joined(), ...byCity, on, onError: 'park' }));
  await app.import([customer('a', 'Lyon'), customer('b', 'Rome'), order(1), order(1, { day: 2, customerId: 'b' })]);
  expect(await idsOf(app, 'byCity', 'Lyon')).toEqual(['1']);
  await app.import([customer('a', 'Oslo')]);
  expect(await groupsOf(app, 'perCity')).toEqual([['Oslo', 1]]);
  expect(await app.verify('orders')).toMatchObject({ ok: true });
  fails = false;
  expect(await app.parked('orders').retry()).toEqual({ parked: 0 });
  expect(await groupsOf(app, 'perCity')).toEqual([['Rome', 1]]);
});

test.for([false, true])(
  'a change that reaches many rows takes several commits, and holds waits back (inline: %s)',
  async (inline) => {
    const [store, config] = [embedded.fresh(), ordersWith({ ...joined(), ...byCity, inline })];
    const app = await openApp(config, { store });
    await app.import([customer('a', 'Lyon'), ...times(12_000, (id) => order(id))]);
    expect(await groupsOf(app, 'perCity')).toEqual([['Lyon', 12_000]]);
    let [commits, open] = [0, () => {}];
    const opened = new Promise<void>((resolve) => (open = resolve));
    around('commit', (proceed, batch) =>
      touches(batch, 'totals') && ++commits > 1 ? opened.then(proceed) : proceed(),
    );
    const { position } = await app.import([customer('a', 'Oslo')]);
    await eventually(() => expect(commits).toBe(2));
    const waiting = tableOf(app).index.byCity!.count('Oslo', { waitFor: position, timeout: 300 });
    await expectError(waiting, 'timeout').finally(open);
    expect(await groupsOf(app, 'perCity')).toEqual([['Oslo', 12_000]]);
  },
);

test('a row that is too large once it is joined halts a worker, and refuses an inline command', async () => {
  const tags = times(limits.entriesPerRow / 10, String);
  const options = { ...joined(), indexes: { by: { key: ['customer.tags', 'lines.seller'] } } };
  const large = order(1, { lines: times(11, (at) => line(`s${at}`, 1)) });
  const message = /Row "1" of projection "orders" cannot be kept: the row has 11001 entries/;
  const [app, inline] = [await openApp(ordersWith(options)), await openApp(ordersWith({ ...options, inline: true }))];
  await app.import([customer('a', 'Lyon', { tags }), large]);
  await expectError(idsOf(app, 'by'), 'halted', message);
  await inline.import([large]);
  await expectError(inline.import([customer('a', 'Lyon', { tags })]), 'handler-failed', message);
  await inline.import([customer('a', 'Oslo')]);
  expect(await customerOf(inline, '1')).toMatchObject({ city: 'Oslo' });
});

test("the other projection's handlers are guarded, and its version rebuilds this one", async () => {
  const store = embedded.fresh();
  const first = await openApp(ordersWith(joined()), { store });
  await first.import([customer('a', 'Lyon'), order(1)]);
  await customerOf(first, '1');
  const on = { CustomerSet: (_, { data }) => ({ ...data, city: 'LYON' }), CustomerGone: () => null };
  const message = 'the handler of "customers" for CustomerSet no longer gives';
  await expectError(openApp(ordersWith(joined(customersWith({ on }))), { store }), 'invalid-definition', message);
  const next = await openApp(ordersWith(joined(customersWith({ on, version: 2 }))), { store });
  expect(await customerOf(next, '1')).toMatchObject({ city: 'LYON' });
});
