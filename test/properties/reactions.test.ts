import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { createAppOn } from '../../src/app/create-app.js';
import { TestClock } from '../../src/async/test-clock.js';
import { notesIn, shopWith, untilStatus } from '../reactions/shop.js';
import { collect } from '../support/apps.js';
import { times } from '../support/outcomes.js';
import { seed } from '../support/seed.js';
import { embedded } from '../support/stores.js';

const anyStep = fc.record({
  kind: fc.constantFrom(...times(7, () => 'event'), 'wait', 'restart', 'rollback', 'move', 'cure', 'discard'),
  command: fc.constantFrom('Place', 'Pay'),
  id: fc.constantFrom('a', 'b', 'c'),
  isPoison: fc.constantFrom(true, false, false, false),
});

test('through restarts, rollbacks, moves and parking, each event is handled once and in order', async () => {
  for (const steps of fc.sample(fc.array(anyStep, { minLength: 60, maxLength: 60 }), { seed, numRuns: 4 })) {
    const [poison, handled] = [new Set<string>(), [] as string[]];
    const handle = async ({ streamId: id, data: { note } }, { dispatch, schedule }) => {
      await dispatch('Note', { id, note });
      await schedule('Note', { id: 'timed', note }, { at: new Date(Date.now() + 60_000) });
      if (poison.has(note)) throw new Error('Poison');
      handled.push(note);
    };
    const releases = [{ Placed: handle, Paid: handle }, { Placed: handle }].map((on) => shopWith(on, { attempts: 2 }));
    const testClock = new TestClock();
    let store = embedded.fresh();
    const open = (release: number) => createAppOn({ testClock }, releases[release]!, { store });
    let app = await open(0);
    onTestFinished(() => app.close());
    const [sent, discarded] = [[] as string[], new Set<string>()];

    for (const { kind, command, id, isPoison } of steps) {
      const parked = app.parked('mailer');
      if (kind === 'event') {
        const note = `${id}${sent.length}`;
        if (sent.push(note) && isPoison) poison.add(note);
        await app.dispatch(command, { id, note });
      } else if (kind === 'wait') await untilStatus(app, { lag: { events: 0 } });
      else if (kind === 'cure') await (poison.clear(), parked.retry(id));
      else if (kind === 'discard') {
        const last = (await collect(parked.list())).findLast(({ stream }) => stream === `order-${id}`);
        if (!last || !(await parked.discard(last.id, last.position)).discarded) continue;
        discarded.add(sent.filter((note) => note.startsWith(id))[last.revision]!);
      } else {
        await app.close();
        if (kind === 'move') {
          const old = await createAppOn({}, releases[0]!, { store, workers: false });
          store = embedded.fresh();
          const fresh = await createAppOn({}, releases[0]!, { store, workers: false });
          await fresh.import(old.export());
          await Promise.all([old.close(), fresh.close()]);
        }
        app = await open(kind === 'rollback' ? 1 : 0);
      }
    }

    await app.close();
    poison.clear();
    app = await open(0);
    await untilStatus(app, { state: 'live' });
    await app.parked('mailer').retry();
    await untilStatus(app, { state: 'live', parked: 0 });
    testClock.advance(3_600_000);
    await untilStatus(app, { state: 'live', nextTimerAt: null });
    const noted: string[] = [];
    for (const id of ['a', 'b', 'c']) {
      const wanted = sent.filter((note) => note.startsWith(id) && !discarded.has(note));
      expect(handled.filter((note) => note.startsWith(id))).toEqual(wanted);
      const notes = await notesIn(app, id);
      expect(notes.filter((note) => !discarded.has(note))).toEqual(wanted);
      noted.push(...notes);
    }
    expect((await notesIn(app, 'timed')).sort()).toEqual(noted.sort());
    await app.close();
  }
});
