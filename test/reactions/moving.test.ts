import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { openStore } from '../../src/app/open-adapters.js';
import { EVERY_KEY } from '../../src/keys/key-range.js';
import { PAGES } from '../../src/log/built-in/pages.js';
import { TableReader } from '../../src/store/table-reader.js';
import { collect, openApp, setUps } from '../support/apps.js';
import { HOUR, shiftClock } from '../support/clock.js';
import { logs } from '../support/logs.js';
import { eventually, expectError, times } from '../support/outcomes.js';
import { embedded } from '../support/stores.js';
import { notesIn, recorder, shopWith, statusOf, untilLive, untilStatus, withoutReactions } from './shop.js';

/** Leaves an event of each kind: handled, parked half-way, waiting behind that, and not reached; and timers. */
async function leaveWork(options: object, start: 'end' | 'beginning' = 'end') {
  const world = { calls: [] as string[], isBroken: true };
  const Placed = async ({ streamId: id, data: { note } }, { dispatch, schedule }) => {
    world.calls.push(note);
    const refusal = await dispatch('Note', { id: 'shut', note }).catch(({ code }) => code);
    await dispatch('Note', { id, note: `${note} ${typeof refusal}` });
    await schedule('Note', { id: 'at once', note }, { at: new Date() });
    await schedule('Note', { id: 'shut', note: `timer ${note}` }, { at: new Date() });
    await schedule('Note', { id: 'later', note }, { at: new Date(Date.now() + HOUR) });
    if (note === 'parked' && world.isBroken) throw new Error('No mail today');
  };
  const config = shopWith({ Placed }, { attempts: 1, start });
  const old = await openApp(config, options);
  await old.dispatch('Note', { id: 'shut', note: 'shut' });
  for (const [id, note] of [
    ['a', 'handled'],
    ['b', 'parked'],
    ['b', 'behind'],
  ])
    await old.dispatch('Place', { id, note });
  await untilStatus(old, { state: 'live', parked: 2 });
  await old.pause('mailer');
  await old.dispatch('Note', { id: 'shut', note: 'open' });
  await old.dispatch('Place', { id: 'c', note: 'due' });
  world.calls.length = 0;

  const expectOnlyTheRest = async (fresh: object) => {
    const app = await openApp(config, fresh);
    await untilStatus(app, { state: 'live', parked: 2 });
    expect(world.calls).toEqual(['due']);
    expect(await collect(app.parked('mailer').list())).toMatchObject([{ error: 'No mail today' }, { error: null }]);
    world.isBroken = false;
    await app.parked('mailer').retry();
    await untilLive(app);
    expect(world.calls).toEqual(['due', 'parked', 'behind']);
    expect(await notesIn(app, 'later')).toEqual([]);
    await app.close();

    shiftClock(2 * HOUR);
    const later = await openApp(config, fresh);
    await untilStatus(later, { state: 'live', nextTimerAt: null });
    const notes = await Promise.all(['a', 'b', 'at once', 'later', 'shut'].map((id) => notesIn(later, id)));
    const each = ['behind', 'due', 'handled', 'parked'];
    expect(notes.map((some) => some.sort())).toEqual([
      ['handled string'],
      ['behind object', 'parked string'],
      each,
      each,
      ['behind', 'due', 'open', 'shut', 'timer behind', 'timer due'],
    ]);
  };
  return { old, config, expectOnlyTheRest };
}

describe.for(setUps)('an export from the $name', ({ available, fresh }) => {
  test.runIf(available).for(['end', 'beginning'] as const)(
    'leaves just the unfinished work, with start "%s"',
    async (start) => {
      const { old, config, expectOnlyTheRest } = await leaveWork(await fresh(), start);
      const file = JSON.parse(JSON.stringify(await collect(old.export())));
      await old.close();
      // The second move is from one log to the other, by a process that knows nothing of the reaction.
      const between = await openApp(config, { workers: false });
      await between.import(file);
      const target = { store: embedded.fresh(), log: await logs[start === 'end' ? 1 : 0]!.fresh() };
      await (
        await openApp(start === 'end' ? withoutReactions : config, { ...target, workers: false })
      ).import(between.export());
      await expectOnlyTheRest(target);
    },
  );
});

test("a backup of the log's pages alone has all that is left to do", async () => {
  const [source, target] = [embedded.fresh(), embedded.fresh()];
  const { old, expectOnlyTheRest } = await leaveWork({ store: source });
  await old.close();
  const [from, to] = await Promise.all([source, target].map((store) => openStore(store, { processId: randomUUID() })));
  await to!.load(PAGES, await new TableReader(from!, PAGES).all(EVERY_KEY));
  await Promise.all([from!.close(), to!.close()]);
  await expectOnlyTheRest({ store: target });
});

test('so has EventStoreDB, when the store is new', async () => {
  const log = await logs[1]!.fresh();
  const { old, expectOnlyTheRest } = await leaveWork({ log });
  await old.close();
  await expectOnlyTheRest({ log, store: embedded.fresh() });
});

test('an export counts what its own process has just handled', async () => {
  const { calls, on } = recorder('Placed');
  const app = await openApp(shopWith(on));
  await app.dispatch('Place', { id: 'o1' });
  await eventually(() => expect(calls).toHaveLength(1));
  expect(await collect(app.export())).toMatchObject([{ reactions: { mailer: 'done' } }]);
});

test('imported work waits until its import has ended', async () => {
  const { calls, on } = recorder('Placed');
  const app = await openApp(shopWith(on));
  const due = {
    stream: 'order-o1',
    type: 'Placed',
    data: { note: '' },
    id: 'due',
    reactions: { mailer: 'due' },
  } as const;
  const filler = times(300, (at) => ({
    stream: 'book-b',
    type: 'Noted',
    data: { note: 'x'.repeat(1_000) },
    id: `n${at}`,
  }));
  await expectError(
    app.import([due, ...filler, { ...due, reactions: { mailer: 'soon' } as never }]),
    'invalid-input',
    '"reactions" must be',
  );
  await untilStatus(app, { queued: 1 });
  expect([calls, (await statusOf(app)).state]).toEqual([[], 'stalled']);
  expect((await app.status()).problems).toEqual([expect.stringContaining('waits for an import to end')]);

  await app.import([due, ...filler]);
  await untilLive(app);
  expect(calls).toEqual(['Placed o1']);
});

test('more timers than a line can hold still move, also through a config without their reaction', async () => {
  const [reminder, at] = [{ id: 'a', note: 'x'.repeat(600_000) }, new Date(Date.now() + HOUR)];
  const app = await openApp(
    shopWith({ Placed: (_, { schedule }) => Promise.all(times(6, () => schedule('Note', reminder, { at }))) }),
  );
  await app.dispatch('Place', { id: 'a' });
  await untilStatus(app, { state: 'live', nextTimerAt: at.toISOString() });
  const between = await openApp(withoutReactions);
  expect(await between.import(app.export())).toMatchObject({ count: 1 });
  expect((await between.status()).unusedReactions).toEqual(['mailer']);
  expect((await collect(between.export())).map(({ timers }) => timers?.length)).toEqual([2, 2, 2]);
});
