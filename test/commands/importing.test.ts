import { describe, expect, test } from 'vitest';
import { bareClient } from '../eventstoredb/test-log.js';
import { collect, openApp, setUps } from '../support/apps.js';
import { commandsOnly, counter } from '../support/domain.js';
import { logs } from '../support/logs.js';
import { holdCommits } from '../support/store-spies.js';

const added = (id: number, stream = `counter-${id % 7}`, padding = 0) => ({
  stream,
  type: 'Added',
  data: { amount: 1 },
  id: `event ${id}`,
  metadata: { id, padding: 'x'.repeat(padding) },
});

const idsIn = async (app) => (await collect(app.export())).map(({ metadata }) => metadata.id);

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test.for([0, 1])(
    'events that land after an import has checked for them are skipped (%i earlier)',
    async (earlier) => {
      const options = await fresh();
      const [late, again] = [await openApp(commandsOnly, options), await openApp(commandsOnly, options)];
      const events = Array.from({ length: 60 }, (_, id) => added(id, undefined, 20_000));
      await late.import(events.slice(0, earlier));

      // By the 28th event, the first batch is written, and all seven streams are known.
      async function* overtaken() {
        yield* events.slice(0, 28);
        await late.import(events.slice(0, 50));
        yield* events.slice(28);
      }
      const { count, skipped } = await again.import(overtaken());

      expect(await idsIn(again)).toEqual(events.map(({ metadata }) => metadata.id));
      expect(count + skipped).toBe(60);
    },
  );

  test('imports of the same events at once append each of them once, in order', async () => {
    const options = await fresh();
    const [one, other] = [await openApp(commandsOnly, options), await openApp(commandsOnly, options)];
    const events = Array.from({ length: 200 }, (_, id) => added(id, undefined, 5_000));

    await Promise.all([one.import(events), one.import(events), other.import(events)]);

    expect(await idsIn(one)).toEqual(events.map(({ metadata }) => metadata.id));
  });

  test('an id that the input repeats in a stream is appended once, however far apart', async () => {
    const app = await openApp(commandsOnly, await fresh());
    const many = Array.from({ length: 3_000 }, (_, id) => added(id, 'counter-a'));

    const imported = await app.import([many[0]!, ...many, added(0, 'counter-b'), ...many]);

    expect(imported).toMatchObject({ count: 3_001, skipped: 3_001 });
    expect((await app.load(counter, 'a')).state).toEqual({ total: 3_000 });
  });

  test('an import gets through to a stream that commands never leave alone', async () => {
    const app = await openApp(commandsOnly, await fresh());
    let [commands, isDone] = [0, false];
    const commanding = (async () => {
      for (; !isDone; commands++) await app.dispatch('Add', { id: 'busy' });
    })();

    async function* betweenCommands() {
      for (let id = 0; id < 100; id++) {
        if (id % 10 === 0)
          await expect.poll(() => commands, { interval: 1, timeout: 60_000 }).toBeGreaterThan(commands + 1);
        yield added(id, id % 2 ? 'counter-busy' : undefined, 20_000);
      }
    }
    const imported = await app.import(betweenCommands()).finally(() => (isDone = true));
    await commanding;

    expect(imported).toMatchObject({ count: 100, skipped: 0 });
    expect((await app.load(counter, 'busy')).state).toEqual({ total: 50 + commands });
  });
});

test('a write that is still on its way when the import is run again is not repeated', async () => {
  const options = await setUps.find(({ available }) => available)!.fresh();
  const [killed, again] = [await openApp(commandsOnly, options), await openApp(commandsOnly, options)];
  const events = [added(0), added(1), added(2)];
  const gate = holdCommits('log.pages');
  const imports = [killed.import(events), again.import(events)];
  await expect.poll(() => gate.held).toBe(2);
  gate.release();

  expect((await Promise.all(imports)).map(({ count }) => count).sort()).toEqual([0, 3]);
  expect(await idsIn(again)).toEqual([0, 1, 2]);
});

test('an import goes on in an EventStoreDB stream whose events were all removed', async () => {
  const log = await logs[1]!.fresh();
  const app = await openApp(commandsOnly, { log });
  await app.import([added(0, 'counter-a'), added(1, 'counter-a')]);
  await bareClient(log!).setStreamMetadata('counter-a', { truncateBefore: 2 });

  expect(await app.import([added(2, 'counter-a')])).toMatchObject({ count: 1 });
  expect(await app.load(counter, 'a')).toEqual({ state: { total: 1 }, revision: 2 });
});
