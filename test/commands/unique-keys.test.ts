import { defineAggregate, defineApp, defineEvents, type Activity } from 'indextable';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { collect, latest, openApp, setUps } from '../support/apps.js';
import { commandsOnly, domain, user, users, userWith } from '../support/domain.js';
import { expectError, tally, times } from '../support/outcomes.js';

const withoutRule = defineApp({ aggregates: [userWith()] });

const profile = z.object({ tenant: z.string(), handle: z.string().optional(), phones: z.array(z.string()) });
const member = defineAggregate({
  name: 'member',
  events: defineEvents({ Saved: profile }),
  state: profile,
  on: { Saved: (_, { data }) => data },
  unique: { handle: { key: ['tenant', 'handle'] }, phone: { key: 'phones' } },
}).command('Save', {
  input: profile.extend({ id: z.number(), phones: profile.shape.phones.default([]) }),
  id: (input) => input.id,
  decide: (_, { id, ...data }) => [{ type: 'Saved', data }],
});
const members = defineApp({ aggregates: [member] });

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('a taken email is refused, naming the rule but not the owner', async () => {
    const app = await openApp(commandsOnly, await fresh());
    await app.dispatch('Register', { id: 'ada', email: 'Straße@x' });

    const error = await expectError(app.dispatch('Register', { id: 'bob', email: 'STRASSE@X' }), 'duplicate-key');
    expect(error.message).toBe('Another user already has this "email"');
    expect(error.details).toEqual({ aggregate: 'user', rule: 'email' });
    expect(await app.load(user, 'bob')).toEqual({ state: null, revision: -1 });
    await app.dispatch('ChangeEmail', { id: 'ada', email: 'strasse@x' });
  });

  test('an address that one user gives up leads to the next who takes it, also after a rebuild', async () => {
    const app = await openApp(domain, await fresh());
    await app.dispatch('Register', { id: 'ada', email: 'a@x' });
    await app.dispatch('ChangeEmail', { id: 'ada', email: 'b@x' });
    await app.dispatch('Register', { id: 'bob', email: 'a@x' });
    await expectError(app.dispatch('ChangeEmail', { id: 'ada', email: 'a@x' }), 'duplicate-key');

    const ownerOf = async (email: string) => (await app.query(users).index.byEmail.get(email, latest))?.id;
    expect([await ownerOf('a@x'), await ownerOf('b@x')]).toEqual(['bob', 'ada']);
    await app.rebuild(users);
    expect([await ownerOf('a@x'), await ownerOf('b@x')]).toEqual(['bob', 'ada']);
  });

  test('of twenty callers in four apps one gets the email, and deleting the winner frees it', async () => {
    const options = await fresh();
    const apps = await Promise.all(times(4, () => openApp(commandsOnly, options)));
    for (const round of ['first', 'second']) {
      const calls = times(20, (n) => apps[n % 4]!.dispatch('Register', { id: `${round}${n}`, email: 'a@x' }));
      expect(await tally(calls)).toEqual({ ok: 1, 'duplicate-key': 19 });
      await apps[0]!.dispatch('Delete', { id: (await Promise.any(calls)).stream.replace('user-', '') });
    }
  });

  test('users without an email neither conflict nor get an entry, live or rebuilt', async () => {
    const app = await openApp(domain, await fresh());
    expect(await tally(times(2, (n) => app.dispatch('Register', { id: `${n}`, email: null })))).toEqual({ ok: 2 });

    expect(await app.query(users).index.byEmail.count([], latest)).toBe(0);
    await app.rebuild(users);
    expect(await app.query(users).index.byEmail.count([], latest)).toBe(0);
    expect(await collect(app.query(users).scan())).toHaveLength(2);
  });

  test('a composite key conflicts only as a whole, and is exact unless caseless', async () => {
    const app = await openApp(members, await fresh());
    await app.dispatch('Save', { id: 1, tenant: 'a', handle: 'b c' });
    await app.dispatch('Save', { id: 2, tenant: 'a b', handle: 'c' });
    await app.dispatch('Save', { id: 3, tenant: 'a', handle: 'B C' });
    await app.dispatch('Save', { id: 4, tenant: 'a' });
    await app.dispatch('Save', { id: 5, tenant: 'a' });
    await expectError(app.dispatch('Save', { id: 6, tenant: 'a', handle: 'b c' }), 'duplicate-key', '"handle"');
  });

  test('each element of an array is a key, and a refused command keeps none of its keys', async () => {
    const app = await openApp(members, await fresh());
    await app.dispatch('Save', { id: 1, tenant: 'a', phones: ['1', '2', '2'] });
    const greedy = { id: 2, tenant: 'a', handle: 'h', phones: ['3', '2'] };
    await expectError(app.dispatch('Save', greedy), 'duplicate-key', '"phone"');
    await app.dispatch('Save', { id: 3, tenant: 'a', handle: 'h', phones: ['3'] });
  });

  test('a rule that is added later protects earlier users, and reports their duplicates', async () => {
    const options = await fresh();
    const earlier = await openApp(withoutRule, options);
    for (const [id, email] of Object.entries({ ada: 'a@x', bob: 'twin@x', cy: 'TWIN@x' })) {
      await earlier.dispatch('Register', { id, email });
    }
    await earlier.close();

    const heard: Activity[] = [];
    const app = await openApp(domain, { ...options, onActivity: (activity) => heard.push(activity) });
    await expectError(app.dispatch('Register', { id: 'di', email: 'a@x' }), 'duplicate-key');
    const duplicate = { aggregate: 'user', rule: 'email', streams: ['user-bob', 'user-cy'] };
    expect(heard).toContainEqual({ type: 'duplicate', ...duplicate });
    await expectError(app.query(users).index.byEmail.get('twin@x', latest), 'duplicate-key');
    expect(await app.verify(users)).toMatchObject({ ok: false, duplicates: [duplicate] });

    for (const id of ['bob', 'cy']) {
      await expectError(app.dispatch('Register', { id: 'di', email: 'twin@x' }), 'duplicate-key');
      await app.dispatch('Delete', { id });
    }
    await app.dispatch('Register', { id: 'di', email: 'twin@x' });
  });

  test('verify finds duplicates among unclaimed keys, and claims them only to repair', async () => {
    const options = await fresh();
    const earlier = await openApp(withoutRule, options);
    for (const id of ['bob', 'cy']) await earlier.dispatch('Register', { id, email: 'twin@x' });
    const app = await openApp(domain, { ...options, workers: false });
    await app.rebuild(users);
    const { head } = await app.status();

    const duplicates = [{ key: 'twin@x', streams: ['user-bob', 'user-cy'] }];
    expect(await app.verify(users)).toMatchObject({ duplicates });
    expect((await app.status()).head).toBe(head);
    expect(await app.verify(users, { repair: true })).toMatchObject({ duplicates });
    expect((await app.status()).head).not.toBe(head);
  });

  test('a rule that changes, or comes back, covers what was written meanwhile', async () => {
    const options = await fresh();
    const exact = defineApp({ aggregates: [userWith({ email: { key: 'email' } })] });
    for (const [id, config] of [commandsOnly, withoutRule, exact].entries()) {
      await (await openApp(config, options)).dispatch('Register', { id: `${id}`, email: `${id}@x` });
    }
    const app = await openApp(commandsOnly, options);
    const calls = times(3, (id) => app.dispatch('Register', { id: `late${id}`, email: `${id}@X` }));
    expect(await tally(calls)).toEqual({ 'duplicate-key': 3 });
  });

  test('imported users hold their emails too', async () => {
    const app = await openApp(commandsOnly, await fresh());
    await app.dispatch('Register', { id: 'ada', email: 'a@x' });
    const { duplicates } = await app.import([
      { stream: 'user-bob', type: 'Registered', data: { email: 'b@x' } },
      { stream: 'user-cy', type: 'Registered', data: { email: 'a@x' } },
    ]);
    expect(duplicates).toMatchObject([{ key: 'a@x', streams: ['user-ada', 'user-cy'] }]);
    await expectError(app.dispatch('Register', { id: 'di', email: 'b@x' }), 'duplicate-key');
  });
});
