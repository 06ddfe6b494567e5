import { defineAggregate, defineApp, defineEvents, defineProjection, reject } from 'indextable';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { collect, latest, openApp, setUps } from '../support/apps.js';
import { expectError } from '../support/outcomes.js';

const User = z.object({ email: z.string() });

/** An app in which each of `handled` sets the email, and the first of them registers. */
function release(handled: string[], former?: Parameters<typeof defineEvents>[1]) {
  const events = defineEvents(Object.fromEntries(handled.map((type) => [type, User])), former);
  const on = Object.fromEntries(
    handled.map((type) => [type, (_: unknown, { data }: { data: { email: string } }) => data]),
  );
  const input = User.extend({ id: z.string() });
  const user = defineAggregate({ name: 'user', events, state: User, on, unique: { email: { key: 'email' } } })
    .command('Register', {
      ...{ input, id: ({ id }) => id },
      decide: (state, { email }) => (state ? reject('taken') : [{ type: handled[0]!, data: { email } }]),
    })
    .command('Change', {
      input,
      id: ({ id }) => id,
      decide: (_, { email }) => [{ type: handled.at(-1)!, data: { email } }],
    });
  const users = defineProjection({ name: 'users', version: 1, events, category: 'user', row: User, on });
  return defineApp({ aggregates: [user], projections: [users] });
}

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  async function withAda() {
    const places = await fresh();
    const app = await openApp(release(['UserCreated']), places);
    await app.dispatch('Register', { id: 'u1', email: 'ada@x' });
    await app.query('users').get('u1', latest);
    return { places, app };
  }

  test('old code neither decides on a stream that it cannot read, nor gives its key away', async () => {
    const { places, app: old } = await withAda();
    const next = await openApp(release(['UserCreated', 'EmailChanged']), places);
    await next.dispatch('Change', { id: 'u1', email: 'new@x' });

    await expectError(old.dispatch('Register', { id: 'u2', email: 'new@x' }), 'duplicate-key');
    await expectError(old.dispatch('Change', { id: 'u1', email: 'other@x' }), 'invalid-event', 'EmailChanged');
    await expectError(old.load(old.definition.aggregates[0]!, 'u1'), 'invalid-event', /"renamed" or "ignored"/);
    await old.dispatch('Register', { id: 'u3', email: 'free@x' });
    await next.dispatch('Register', { id: 'u4', email: 'ada@x' });
  });

  test('a renamed type is read under its new name, by aggregates, projections, read and import', async () => {
    const { places } = await withAda();
    const app = await openApp(release(['UserRegistered'], { renamed: { UserCreated: 'UserRegistered' } }), places);
    expect(await app.query('users').get('u1', latest)).toEqual({ id: 'u1', row: { email: 'ada@x' } });
    await expectError(app.dispatch('Register', { id: 'u1', email: 'b@x' }), 'rejected');
    await expectError(app.dispatch('Register', { id: 'u2', email: 'ada@x' }), 'duplicate-key');
    expect(await collect(app.read('user-u1'))).toMatchObject([{ type: 'UserRegistered' }]);
    expect(await collect(app.export())).toMatchObject([{ type: 'UserCreated' }]);
    await expectError(app.import([{ stream: 'user-u3', type: 'UserCreated', data: {} }]), 'invalid-input', 'email');
  });

  test('a definition that loses sight of a type does not start, but a rollback does', async () => {
    const { places, app } = await withAda();
    await app.close();
    await expectError(openApp(release(['UserRegistered']), places), 'invalid-definition', /used to handle UserCreated/);

    const ignoring = await openApp(release(['UserRegistered'], { ignored: ['UserCreated'] }), places);
    await ignoring.dispatch('Register', { id: 'u1', email: 'b@x' });
    expect((await ignoring.query('users').get('u1', latest))?.row).toEqual({ email: 'b@x' });
    await ignoring.close();
    const rolledBack = await openApp(release(['UserCreated']), places);
    expect((await rolledBack.query('users').get('u1', latest))?.row).toEqual({ email: 'ada@x' });
  });
});

test('former types survive spreading several sets of events into one', async () => {
  const events = {
    ...defineEvents({ Set: User }, { renamed: { Put: 'Set' } }),
    ...defineEvents({ Other: User }, { ignored: ['Audited'] }),
  };
  const user = defineAggregate({ name: 'user', events, state: User, on: { Set: (_, { data }) => data } });
  const app = await openApp(defineApp({ aggregates: [user] }));
  const imported = await app.import(
    ['Put', 'Audited'].map((type) => ({ stream: 'user-a', type, data: { email: type } })),
  );
  expect(imported.unknownTypes).toBeUndefined();
  expect(await app.load(user, 'a')).toEqual({ state: { email: 'Put' }, revision: 1 });
});

test.for<[object, RegExp]>([
  [{ renamed: { Old: 'Nwe' } }, /unknown event type "Nwe"/],
  [{ ignored: ['New'] }, /"New" can be only one of/],
  [{ renamed: { Old: 'New' }, ignored: ['Old'] }, /"Old" can be only one of/],
  [{ ignore: ['Old'] }, /unknown option "ignore"/],
])('%j is refused', async ([former, message]) => {
  await expectError(() => defineEvents({ New: User }, former), 'invalid-definition', message);
});
