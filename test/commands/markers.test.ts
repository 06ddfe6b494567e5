import { expect, test } from 'vitest';
import { collect, latest, openApp } from '../support/apps.js';
import { domain, user, users } from '../support/domain.js';
import { freshLogServer } from '../support/logs.js';
import { expectError } from '../support/outcomes.js';

/** Ada's change of email dies between its claim and its event. Bob takes the address, and so marks her stream. */
async function appWithMarker() {
  let crashesNext = false;
  const app = await openApp(domain, { log: (await freshLogServer()).url }, (method, real, args) => {
    if (method !== 'append' || !crashesNext) return real(...args);
    crashesNext = false;
    return real(args[0].slice(0, -1)).then(() => Promise.reject(new Error('crashed')));
  });
  const registered = await app.dispatch('Register', { id: 'ada', email: 'a@x' });

  crashesNext = true;
  await expect(app.dispatch('ChangeEmail', { id: 'ada', email: 'b@x' })).rejects.toThrow('crashed');
  await app.dispatch('Register', { id: 'bob', email: 'b@x' });
  return { app, registered };
}

test('a marker is seen by no fold, read or export', async () => {
  const { app, registered } = await appWithMarker();
  expect(await app.load(user, 'ada')).toEqual({ state: { email: 'a@x' }, revision: 0 });
  expect(await app.dispatch('ChangeEmail', { id: 'ada', email: 'a@x' })).toEqual(registered);
  expect(await collect(app.read('user-ada'))).toHaveLength(1);
  expect((await collect(app.export())).map(({ type }) => type)).toEqual(['Registered', 'Registered']);
  expect((await app.query(users).index.byEmail.ids([], latest)).items).toEqual(['ada', 'bob']);
});

test('a marker takes a revision, but does not fail the revision that a user expects', async () => {
  const { app } = await appWithMarker();
  const change = () => app.dispatch('ChangeEmail', { id: 'ada', email: 'c@x' }, { expectedRevision: 0 });
  expect(await change()).toMatchObject({ revision: 2 });
  await expectError(change(), 'revision-conflict', 'is at revision 2, not 0');
});
