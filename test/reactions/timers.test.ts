import { describe, expect, test } from 'vitest';
import { collect, openApp, setUps } from '../support/apps.js';
import { HOUR, shiftClock } from '../support/clock.js';
import { eventually, times } from '../support/outcomes.js';
import { around, meterReads } from '../support/store-spies.js';
import { notesIn, shopWith, untilLive, untilStatus } from './shop.js';

/** An order's note is the wait in milliseconds. The book notes "early" for a timer that is. */
const config = shopWith(
  {
    Placed: ({ streamId, data, recordedAt }, { schedule }) => {
      const due = new Date(recordedAt.getTime() + Number(data.note));
      return schedule('Note', { id: streamId, note: 'fired', due }, { at: due });
    },
  },
  { attempts: 2 },
);

describe.for(setUps)('a timer on the $name', ({ available, fresh }) => {
  test.runIf(available)("fires once after a day's downtime, and one that is not due waits on", async () => {
    const options = await fresh();
    const first = await openApp(config, options);
    await first.dispatch('Place', { id: 'due', note: String(HOUR) });
    await first.dispatch('Place', { id: 'later', note: String(48 * HOUR) });
    await untilLive(first);
    await first.close();

    shiftClock(24 * HOUR);
    around('now', async () => Date.now()); // MongoDB's own clock cannot be set.
    for (let restarts = 0; restarts < 2; restarts++) {
      const app = await openApp(config, options);
      await eventually(async () => expect(await notesIn(app, 'due')).toEqual(['fired']));
      await untilStatus(app, { state: 'live', nextTimerAt: expect.any(String) });
      expect([await notesIn(app, 'due'), await notesIn(app, 'later')]).toEqual([['fired'], []]);
      await app.close();
    }
  });
});

test('timers fire in an idle app, none early, and a rejection ends one quietly', async () => {
  const app = await openApp(config);
  await app.dispatch('Note', { id: 'shut', note: 'shut' });
  const ids = ['shut', ...times(700, String)];
  await Promise.all(ids.map((id, at) => app.dispatch('Place', { id, note: String(1_000 + (at % 7) * 100) })));
  await untilStatus(app, { state: 'live', nextTimerAt: null });
  expect(await Promise.all(ids.map((id) => notesIn(app, id)))).toEqual([['shut'], ...times(700, () => ['fired'])]);
  expect((await app.status()).ok).toBe(true);
});

test('pending timers cost no read', async () => {
  const app = await openApp(config);
  await Promise.all(times(50, (at) => app.dispatch('Place', { id: String(at), note: String(HOUR) })));
  await untilLive(app);
  const read = await meterReads('timers')(() => new Promise((resolve) => setTimeout(resolve, 1_000)));
  expect(read.calls).toBe(0);
});

test('a timer whose command fails is parked, until a retry or a discard', async () => {
  let isBroken = true;
  const beforeNote = () => {
    if (isBroken) throw new Error('The pen is dry');
  };
  const app = await openApp(config, { services: { beforeNote } });
  for (const id of ['a', 'b']) await app.dispatch('Place', { id, note: '0' });
  await untilStatus(app, { state: 'live', parked: 2 });
  const parked = app.parked('mailer');
  const [one] = await collect(parked.list());
  expect(one).toMatchObject({ type: 'Note', error: 'Command Note failed: The pen is dry' });

  isBroken = false;
  expect(await parked.discard(one!.id, one!.position)).toEqual({ parked: 1, discarded: true });
  expect(await parked.retry()).toEqual({ parked: 0 });
  await untilLive(app);
  expect([...(await notesIn(app, 'a')), ...(await notesIn(app, 'b'))]).toEqual(['fired']);
});
