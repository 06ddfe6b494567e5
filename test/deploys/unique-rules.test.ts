import { defineAggregate, defineApp, type Activity, type AppOptions } from 'indextable';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { openApp, setUps } from '../support/apps.js';
import { events, user, userWith } from '../support/domain.js';
import { eventually, expectError, tally, times } from '../support/outcomes.js';
import { holdCommits, meterReads } from '../support/store-spies.js';
import { embedded, stores } from '../support/stores.js';

const withRule = defineApp({ aggregates: [user] });
const withoutRule = defineApp({ aggregates: [userWith()] });
const registered = (id: string | number, email: unknown = `${id}@x`) => ({
  stream: `user-${id}`,
  type: 'Registered',
  data: { email },
});

type Handler = (state: unknown, event: { data: { email: string | null } }) => { email: string | null };
const handledBy = (handler: Handler) => {
  const aggregate = defineAggregate({
    ...{ name: 'user', events, state: z.object({ email: z.string().nullable() }) },
    on: { Registered: handler, EmailChanged: handler, Deleted: () => null },
    unique: { email: { key: 'email', caseless: true } },
  });
  return { aggregates: [{ ...aggregate, commands: user.commands }], projections: [] } as typeof withRule;
};
const trimming = handledBy((_, { data }) => ({ email: data.email?.trim() ?? null }));

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('a key that a writer without the rule gives out is claimed before the next command with it', async () => {
    const places = await fresh();
    const [old, next] = [await openApp(withoutRule, places), await openApp(withRule, places)];
    await old.dispatch('Register', { id: 'first', email: 'first@x' });
    await next.dispatch('Register', { id: 'second', email: 'second@x' });
    await old.dispatch('Register', { id: 'ada', email: 'ada@example.com' });
    await expectError(next.dispatch('Register', { id: 'eve', email: 'ada@example.com' }), 'duplicate-key');

    await old.dispatch('ChangeEmail', { id: 'ada', email: 'late@x' });
    const later = await openApp(withRule, { ...places, workers: false });
    await expectError(later.dispatch('Register', { id: 'eve', email: 'late@x' }), 'duplicate-key');
    await later.dispatch('Register', { id: 'eve', email: 'ada@example.com' });
  });

  test('a changed handler has the keys that it now gives claimed', async () => {
    const places = await fresh();
    await (await openApp(withRule, places)).dispatch('Register', { id: 'ada', email: ' ada@example.com' });
    const next = await openApp(trimming, { ...places, workers: false });
    await expectError(next.dispatch('Register', { id: 'eve', email: 'ada@example.com' }), 'duplicate-key');
  });

  test('a holder that other code has passed over still keeps its key', async () => {
    const places = await fresh();
    const [old, next] = [await openApp(withRule, places), await openApp(trimming, places)];
    await next.dispatch('Register', { id: 'ada', email: ' ada@x' });
    for (const id of ['bob', 'cy', 'di']) {
      await old.dispatch('Register', { id, email: 'ada@x' });
      await old.dispatch('Delete', { id });
    }
    await next.load(user, 'ada');
    await expectError(next.dispatch('Register', { id: 'eve', email: 'ada@x' }), 'duplicate-key');
  });

  test('a stream that cannot be read fails alone, and keeps the keys that can be', async () => {
    const places = await fresh();
    const unreadable = { ...registered('odd', 7), type: 'EmailChanged' };
    await (
      await openApp(withoutRule, places)
    ).import([registered('odd'), unreadable, registered('ada')], { unchecked: true });
    const app = await openApp(withRule, places);
    await app.dispatch('Register', { id: 'bob', email: 'bob@x' });
    await expectError(app.dispatch('ChangeEmail', { id: 'odd', email: 'any@x' }), 'invalid-event');
    expect(await tally(['ada@x', 'odd@x'].map((email) => app.dispatch('Register', { id: email, email })))).toEqual({
      'duplicate-key': 2,
    });
  });
});

describe.for(stores.filter(({ available }) => available))('on the $name store', (store) => {
  test('the first command after an import reads none of it again, in a new process either', async ({ skip }) => {
    skip(store.name === 'azure', 'Azurite takes many minutes to look so many keys up');
    const places: AppOptions = { store: store.fresh(), workers: false };
    const importer = await openApp(withRule, places);
    await importer.import(times(12_000, (n) => registered(n)));
    const next = await openApp(withRule, places);
    const meter = meterReads('log.');
    for (const [id, app] of Object.entries({ importer, next })) {
      const read = await meter(() => app.dispatch('Register', { id, email: `${id}@x` }));
      expect(read.documents).toBeLessThan(10);
    }
    await expectError(next.dispatch('Register', { id: 'eve', email: '7@x' }), 'duplicate-key');
  });

  test("a peer's events are passed over without a look at their streams", async () => {
    const places: AppOptions = { store: store.fresh(), workers: false };
    const [one, other] = [await openApp(withRule, places), await openApp(withRule, places)];
    await Promise.all(times(3_000, (n) => one.dispatch('Register', { id: `${n}`, email: `${n}@x` })));
    const read = await meterReads('log.streams')(() => other.dispatch('Register', { id: 'ada', email: 'ada@x' }));
    expect(read.documents).toBe(0);
  });
});

test('a worker is not ready while it still has the keys of a new rule to claim', async () => {
  const store = embedded.fresh();
  await (await openApp(withoutRule, { store })).import([registered('ada')]);
  const gate = holdCommits('log.pages');
  const app = await openApp(withRule, { store });
  expect(await app.status()).toMatchObject({ ready: false, problems: [expect.stringContaining('unique keys')] });
  gate.release();
  await eventually(async () => expect((await app.status()).ready).toBe(true));
});

test('a changed helper, which no digest shows, is found by the check that follows a restart', async () => {
  const cleanedBy = (clean: (email: string) => string) => handledBy((_, { data }) => ({ email: clean(data.email!) }));
  const store = embedded.fresh();
  const old = await openApp(cleanedBy(String), { store });
  for (const email of [' ada@x', 'ada@x ']) await old.dispatch('Register', { id: email, email });

  const heard: Activity[] = [];
  const options = { store, repair: { every: 50 }, onActivity: (each: Activity) => heard.push(each) };
  const next = await openApp(
    cleanedBy((email) => email.trim()),
    options,
  );
  await eventually(() => expect(heard).toContainEqual(expect.objectContaining({ type: 'duplicate' })));
  await expectError(next.dispatch('Register', { id: 'eve', email: 'ada@x' }), 'duplicate-key');
});
