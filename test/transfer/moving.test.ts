import { defineApp, type App, type PortableEvent } from 'indextable';
import { describe, expect, test } from 'vitest';
import { cliOn, TICKETS } from '../cli/cli.js';
import { collect, latest, openApp, setUps } from '../support/apps.js';
import { commandsOnly, counter } from '../support/domain.js';
import { expectError } from '../support/outcomes.js';
import { add, failOn, tableOf, talliesWith } from '../workers/tallies.js';

/** Through JSON, as in a file. */
const exportOf = async (app: App<unknown>): Promise<PortableEvent[]> =>
  JSON.parse(JSON.stringify(await collect(app.export())));
const totalOf = async (app: App<unknown>) => (await app.load(counter, 'a')).state?.total;
const parking = talliesWith({ onError: 'park', onAmount: failOn(13) });

describe.for(setUps.filter(({ available }) => available))('with the $name', ({ fresh }) => {
  test('idempotency keys move with their events, again and again', async () => {
    let app = await openApp(commandsOnly, await fresh());
    const send = () =>
      Promise.all([
        app.dispatch('Add', { id: 'a', amount: 10 }, { idempotencyKey: 'paid' }),
        app.dispatch('Delete', { id: 'ada' }, { idempotencyKey: 'nothing to do' }),
      ]);
    await app.dispatch('Add', { id: 'a', amount: 5 });
    await send();
    await app.dispatch('Register', { id: 'ada', email: 'ada@x' });

    for (let moves = 0; moves < 2; moves++) {
      const events = await exportOf(app);
      app = await openApp(commandsOnly, await fresh());
      await app.import(events);
      expect(await app.import(events)).toMatchObject({ count: 0, skipped: 3 });
      expect(await send()).toMatchObject([{ revision: 1 }, { stream: 'user-ada', revision: -1 }]);
      await expectError(app.dispatch('Add', { id: 'a' }, { idempotencyKey: 'paid' }), 'idempotency-conflict');
      expect([await totalOf(app), (await exportOf(app)).length]).toEqual([15, 3]);
    }
  });

  test('two events that share an id, from a move that lost their key, both survive the next', async () => {
    const pay = (app: App<unknown>) =>
      (app as App).dispatch('Add', { id: 'a', amount: 10 }, { idempotencyKey: 'paid' });
    const [first, second, third] = await Promise.all([1, 2, 3].map(async () => openApp(commandsOnly, await fresh())));
    await pay(first!);
    await second!.import((await exportOf(first!)).map(({ keys, ...event }) => event));
    await pay(second!);
    await third!.import(await exportOf(second!));
    expect(await totalOf(third!)).toBe(20);
    await pay(third!);
    expect([await totalOf(second!), await totalOf(third!)]).toEqual([20, 20]);
  });

  test('a discard moves with its event, and holds for a worker that is already running', async () => {
    const app = await openApp(parking, await fresh());
    const { position } = await app.import([add('a', 1), add('a', 13)]);
    await app.import([add('a', 2)]);
    await tableOf(app).index.byKind.count([], latest);
    await app.parked('tallies').discard('a', position);

    const moved = await openApp(talliesWith(), await fresh());
    await moved.import([add('other')]);
    await tableOf(moved).get('other', latest);
    await moved.import(await exportOf(app));
    expect((await tableOf(moved).get('a', latest))?.row.total).toBe(3);
    expect((await moved.verify('tallies')).ok).toBe(true);
  });

  test('a discard takes one event, though others for the row have the same id', async () => {
    const config = talliesWith({ onError: 'park', onAmount: failOn(13), ...{ id: () => 'all' } });
    const app = await openApp(config, await fresh());
    const { position } = await app.import([{ ...add('a', 13), id: '1' }]);
    await app.import(['b', 'c', 'd'].map((stream) => ({ ...add(stream, 1), id: '1' })));
    await tableOf(app).index.byKind.count([], latest);
    await Promise.all([1, 2].map(() => app.parked('tallies').discard('all', position)));
    expect((await tableOf(app).get('all'))?.row.count).toBe(3);
    await app.rebuild('tallies');
    expect((await tableOf(app).get('all', latest))?.row.count).toBe(3);
  });
});

test('a key that has no event to move with is counted, also by the CLI', async () => {
  const cli = cliOn(TICKETS);
  const app = await openApp(defineApp({ aggregates: commandsOnly.aggregates }), { store: cli.store });
  await (app as App).dispatch('Delete', { id: 'ada' }, { idempotencyKey: 'nothing to do' });
  const events = app.export();
  expect([await collect(events), events.leftOut]).toEqual([[], { deleted: 0, binary: 0, keys: 1 }]);
  expect(await cli(['export'])).toMatchObject({
    stdout: '',
    stderr: expect.stringContaining('Left out: 1 idempotency key'),
  });
});
