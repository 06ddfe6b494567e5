import { defineApp, limits, type AppOptions } from 'indextable';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { expectProblem, served } from '../http/served.js';
import { openApp, setUps } from '../support/apps.js';
import { counter } from '../support/domain.js';
import { eventually, expectError, tally, times } from '../support/outcomes.js';
import { holdCommits } from '../support/store-spies.js';

function hangingApp() {
  const hung: { signal: AbortSignal; wake: () => void }[] = [];
  const hanging = counter.command('Hang', {
    input: z.string(),
    id: (id) => id,
    decide: (_state, _id, { signal }) =>
      new Promise((resolve) => hung.push({ signal, wake: () => resolve([{ type: 'Added', data: { amount: 100 } }]) })),
  });
  return { hung, config: defineApp({ aggregates: [hanging] }) };
}

async function open(places?: AppOptions) {
  const { hung, config } = hangingApp();
  return { hung, app: await openApp(config, places) };
}

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('a decide that hangs times out, frees its stream, and has no effect if it wakes', async () => {
    const { app, hung } = await open(await fresh());
    await app.dispatch('Add', { id: 'a' });
    const timedOut = expectError(app.dispatch('Hang', 'a', { timeout: 1_500 }), 'timeout', 'has not taken effect');
    await eventually(() => expect(hung).toHaveLength(1));
    await timedOut;
    expect(hung[0]?.signal.aborted).toBe(true);
    hung[0]?.wake();
    await app.dispatch('Add', { id: 'a' });
    expect((await app.load(counter, 'a')).state).toEqual({ total: 2 });
  });
});

test("a caller's signal ends a command that runs, one that waits for its turn, and one not yet begun", async () => {
  const { app, hung } = await open();
  const caller = new AbortController();
  const { signal } = caller;
  const outcomes = tally([app.dispatch('Hang', 'a', { signal }), app.dispatch('Add', { id: 'a' }, { signal })]);
  await eventually(() => expect(hung).toHaveLength(1));
  caller.abort();
  expect([await outcomes, hung[0]?.signal.aborted]).toEqual([{ aborted: 2 }, true]);
  await expectError(app.dispatch('Add', { id: 'a' }, { signal }), 'aborted');
  expect(await app.dispatch('Add', { id: 'a' })).toMatchObject({ revision: 0 });
});

test('a command that is cut off while its events are on their way is in doubt', async () => {
  const { app } = await open();
  const [gate, caller] = [holdCommits('log.pages'), new AbortController()];
  const sent = app.dispatch('Add', { id: 'a' }, { signal: caller.signal, idempotencyKey: 'k' });
  await eventually(() => expect(gate.held).toBe(1));
  caller.abort();
  await expectError(sent, 'outcome-unknown');
  gate.release();
  expect(await app.dispatch('Add', { id: 'a' }, { idempotencyKey: 'k' })).toMatchObject({ revision: 0 });
});

test('stuck streams cannot use up the queue, nor keep the app from closing', async () => {
  const { app, hung } = await open();
  const stuck = tally(times(limits.queuedCommands, (n) => app.dispatch('Hang', `${n % 2}`, { timeout: 3_600_000 })));
  await app.dispatch('Add', { id: 'other' });
  await app.close();
  const outcomes = await stuck;
  expect(Object.keys(outcomes).sort()).toEqual(['closed', 'overloaded']);
  expect(hung.map(({ signal }) => signal.aborted)).toEqual([true, true]);
});

test('over HTTP, a header sets the timeout', async () => {
  const { post } = await served(hangingApp().config);
  await expectProblem(post('/commands/Hang', 'a', { 'Command-Timeout': '50' }), 504, 'timeout');
  await expectProblem(post('/commands/Hang', 'a', { 'Command-Timeout': '60001' }), 400, 'invalid-input');
});
