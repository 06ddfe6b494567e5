import { describe, expect, test } from 'vitest';
import { latest, openApp, setUps } from '../support/apps.js';
import { expectError } from '../support/outcomes.js';
import { add, statusOf, tableOf, talliesWith } from '../workers/tallies.js';

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test("a failed rebuild shows in every process's status, until the next one or an erasure", async () => {
    const fault = { bad: 0 };
    const onAmount = (amount: number) => {
      if (amount === fault.bad) throw new Error(`cannot add ${amount}`);
    };
    const [config, options] = [talliesWith({ onAmount }), await fresh()];
    const [app, other] = [await openApp(config, options), await openApp(config, { ...options, workers: false })];
    await app.import([add('a', 1), add('a', 4711)]);
    await tableOf(app).get('a', latest);

    for (const end of [() => ((fault.bad = 0), app.rebuild('tallies')), () => app.erase('tally-a')]) {
      fault.bad = 4711;
      await expectError(app.rebuild('tallies'), 'handler-failed');
      const rebuildFailure = { message: expect.stringContaining('cannot add 4711'), stream: 'tally-a', revision: 1 };
      expect(await statusOf(other)).toMatchObject({ failure: null, rebuildFailure });
      await end();
      expect((await statusOf(other)).rebuildFailure).toBeNull();
    }
  });
});
