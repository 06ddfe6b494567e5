import fc from 'fast-check';
import { expect, test } from 'vitest';
import { collect, openApp, setUps } from '../support/apps.js';
import { added, commandsOnly, user } from '../support/domain.js';
import { times } from '../support/outcomes.js';
import { seed } from '../support/seed.js';

const anyCommand = fc.record({
  app: fc.nat(2),
  name: fc.constantFrom('Register', 'Register', 'ChangeEmail', 'ChangeEmail', 'Delete'),
  id: fc.constantFrom('ada', 'bob', 'cy', 'di'),
  email: fc.constantFrom(null, 'a@x', 'A@x', 'b@x', 'c@x'),
  // A flood of other events has the log file its tail, and leaves the other apps far behind.
  before: fc.constantFrom('restart', 'flood', ...times(28, () => 'nothing')),
});

/** What a command does to the users' emails, said plainly. */
function plainDispatch(emails: Map<string, string | null>, name: string, id: string, email: string | null): string {
  if (name === 'Delete') return emails.delete(id) ? 'appended' : 'ignored';
  if (emails.has(id) === (name === 'Register')) return 'rejected';
  if (emails.get(id) === email) return 'ignored';
  const isTaken = [...emails].some(
    ([other, held]) => other !== id && email && held?.toLowerCase() === email.toLowerCase(),
  );
  if (isTaken) return 'duplicate-key';
  emails.set(id, email);
  return 'appended';
}

test.for(setUps.filter(({ available }) => available))(
  'commands sent to three apps in any order end as they would in one plain map, with the $name',
  async ({ fresh }) => {
    const options = await fresh();
    const apps = await Promise.all(times(3, () => openApp(commandsOnly, options)));
    const emails = new Map<string, string | null>();
    const appended: string[] = [];

    const commands = fc.sample(anyCommand, { seed, numRuns: 200 });
    for (const [step, { app: at, name, id, email, before }] of commands.entries()) {
      if (before === 'restart') apps[at] = await apps[at]!.close().then(() => openApp(commandsOnly, options));
      const app = apps[at]!;
      if (before === 'flood' && !options.log) await app.import(times(2_100, () => added(step)));

      const expected = plainDispatch(emails, name, id, email);
      const outcome = await app.dispatch(name, { id, email }, { metadata: { step } }).then(
        () => 'ok',
        (error) => error.code,
      );
      expect(outcome, `step ${step}`).toBe(expected.replace(/appended|ignored/, 'ok'));
      if (expected === 'appended') appended.push(`${id} ${step}`);
    }

    const cold = await openApp(commandsOnly, options);
    for (const id of ['ada', 'bob', 'cy', 'di']) {
      const stored = (await collect(cold.read(`user-${id}`))).map(({ metadata }) => `${id} ${metadata.step}`);
      expect(stored).toEqual(appended.filter((event) => event.startsWith(id)));
      for (const app of apps) expect((await app.load(user, id)).state?.email).toBe(emails.get(id));
    }
  },
);
