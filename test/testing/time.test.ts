import { setTimeout } from 'node:timers/promises';
import { defineAggregate, defineApp, defineEvents, defineProjection, defineReaction } from 'indextable';
import type { AppOptions, ReactionContext } from 'indextable';
import { createTestApp } from 'indextable/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { collect } from '../support/apps.js';
import { HOUR } from '../support/clock.js';
import { expectError, times } from '../support/outcomes.js';

const DAY = 24 * HOUR;
const now = new Date('2020-02-02T02:02:02.002Z');
const after = (ms: number, from = now) => new Date(from.getTime() + ms);

const events = defineEvents({ Rung: z.object({ decidedAt: z.coerce.date() }) });

const bell = defineAggregate({ name: 'bell', events, state: z.object({}), on: {} }).command('Ring', {
  input: z.object({ id: z.string() }),
  id: ({ id }) => id,
  decide: (_state, _input, { now }) => [{ type: 'Rung', data: { decidedAt: now } }],
});

const rings = defineProjection({
  name: 'rings',
  version: 1,
  events,
  category: 'bell',
  row: z.object({ times: z.array(z.date()) }),
  on: { Rung: (row, { data }) => ({ times: [...(row?.times ?? []), data.decidedAt] }) },
});

type Handler = (
  event: { streamId: string; recordedAt: Date },
  context: ReactionContext<{ Ring: { id: string } }>,
) => unknown;

/** An app with a reaction for each handler, under the handler's name. */
async function openBells(handlers: Record<string, Handler>, options: AppOptions & { now?: Date } = { now }) {
  const reactions = Object.entries(handlers).map(([name, Rung]) =>
    defineReaction({ name, events, aggregates: [bell], on: { Rung } }),
  );
  const app = await createTestApp(defineApp({ aggregates: [bell], projections: [rings], reactions }), options);
  onTestFinished(() => app.close());
  return {
    app,
    ring: (id: string) => app.dispatch('Ring', { id }),
    /** With no `waitFor`, so it shows only what has settled. */
    timesOf: async (id: string) => (await app.query(rings).get(id))?.row.times ?? [],
    recordedTimesOf: async (id: string) => (await collect(app.read(`bell-${id}`))).map(({ recordedAt }) => recordedAt),
  };
}

/** Rings the bell "alarm" some time after the bell "start". */
const alarmAfter =
  (ms: number): Handler =>
  ({ streamId, recordedAt }, { schedule }) =>
    streamId === 'start' && schedule('Ring', { id: 'alarm' }, { at: after(ms, recordedAt) });

describe("a test app's clock", () => {
  it('stands at `now`, for decide and for recordedAt, until it is advanced', async () => {
    const { app, ring, timesOf, recordedTimesOf } = await openBells({});
    await ring('a');
    await setTimeout(5);
    await ring('a');
    await app.advance(HOUR);
    await ring('a');
    await app.settle();
    expect(await timesOf('a')).toEqual([now, now, after(HOUR)]);
    expect(await recordedTimesOf('a')).toEqual([now, now, after(HOUR)]);
  });

  it('runs with the real one without `now`, ahead by what it was advanced', async () => {
    const { app, ring, timesOf, recordedTimesOf } = await openBells({ waker: alarmAfter(DAY) }, {});
    const expectToRing = async (id: string, aheadMs: number) => {
      await setTimeout(5);
      const earliest = Date.now() + aheadMs;
      await ring(id);
      const latest = Date.now() + aheadMs;
      await app.settle();
      const [decidedAt] = await timesOf(id);
      expect(decidedAt!.getTime()).toBeGreaterThanOrEqual(earliest);
      expect(decidedAt!.getTime()).toBeLessThanOrEqual(latest);
      expect(await recordedTimesOf(id)).toEqual([decidedAt]);
    };
    await expectToRing('start', 0);
    await app.advance(23 * HOUR);
    expect(await timesOf('alarm')).toEqual([]);
    await app.advance(HOUR);
    expect(await timesOf('alarm')).toHaveLength(1);
    await expectToRing('later', DAY);
  });
});

describe('settle', () => {
  it('waits for a chain through slow reactions and a projection', async () => {
    const passing =
      (ids: string[]): Handler =>
      async ({ streamId }, { dispatch }) => {
        if (!ids.includes(streamId)) return;
        await setTimeout(20);
        await dispatch('Ring', { id: String(Number(streamId) + 1) });
      };
    const { app, ring, timesOf } = await openBells({ odd: passing(['1', '3', '5']), even: passing(['2', '4']) });
    await ring('1');
    await app.settle();
    expect(await timesOf('6')).toEqual([now]);
  });

  // With its backoff, the tenth try would come minutes after this test's timeout.
  it('tries a failing handler again at once, until it is parked', async () => {
    let tries = 0;
    const { app, ring } = await openBells({ broken: () => Promise.reject(new Error(`Failure ${++tries}`)) });
    await ring('a');
    await app.settle();
    expect(tries).toBe(10);
    expect(await collect(app.parked('broken').list())).toMatchObject([{ stream: 'bell-a', error: 'Failure 10' }]);
  });

  it('fires a timer that is due, and leaves a later one', async () => {
    const { app, ring, timesOf } = await openBells({ due: alarmAfter(0), later: alarmAfter(1) });
    await ring('start');
    await app.settle();
    expect(await timesOf('alarm')).toEqual([now]);
  });
});

describe('advance', () => {
  it('stops at each timer, so that a daily one which sets the next fires 150 times in 150 days', async () => {
    const { app, ring, timesOf, recordedTimesOf } = await openBells({
      daily: ({ recordedAt }, { schedule }) => schedule('Ring', { id: 'a' }, { at: after(DAY, recordedAt) }),
    });
    await ring('a');
    await app.advance(150 * DAY);
    const days = times(151, (day) => after(day * DAY));
    expect(await timesOf('a')).toEqual(days);
    expect(await recordedTimesOf('a')).toEqual(days);
  });

  it('takes the timers of several reactions in the order of their times, and goes on past the last', async () => {
    const { app, ring, timesOf } = await openBells({ slow: alarmAfter(2 * HOUR), quick: alarmAfter(HOUR) });
    await ring('start');
    await app.advance(DAY);
    await ring('alarm');
    await app.advance(0);
    expect(await timesOf('alarm')).toEqual([after(HOUR), after(2 * HOUR), after(DAY)]);
  });

  it("passes a paused reaction's timer, which fires once it resumes", async () => {
    const { app, ring, timesOf } = await openBells({ waker: alarmAfter(HOUR) });
    await ring('start');
    await app.settle();
    await app.pause('waker');
    await app.advance(DAY);
    expect(await timesOf('alarm')).toEqual([]);
    await app.resume('waker');
    await app.settle();
    expect(await timesOf('alarm')).toEqual([after(DAY)]);
  });
});

describe('the test kit refuses', () => {
  it.for([new Date(NaN), '2020-02-02', 0])('a `now` of %s', async (now) => {
    await expectError(openBells({}, { now: now as Date }), 'invalid-setup', /now.*a valid Date/);
  });

  it('to advance by anything but a whole number from 0, and leaves the clock alone', async () => {
    const { app, ring, recordedTimesOf } = await openBells({});
    for (const ms of [-1, 0.5, NaN, Infinity, '5', undefined, now]) {
      await expectError(app.advance(ms as number), 'invalid-input', /advance.*whole number/);
    }
    await ring('a');
    expect(await recordedTimesOf('a')).toEqual([now]);
  });

  it.for([false, 'standby'] as const)('to settle or advance with `workers: %s`', async (workers) => {
    const { app } = await openBells({}, { workers });
    await expectError(app.settle(), 'invalid-setup', 'workers: true');
    await expectError(app.advance(1), 'invalid-setup', 'workers: true');
  });

  it('to settle or advance once the app is closed', async () => {
    const { app } = await openBells({});
    await app.close();
    await expect(app.settle()).rejects.toThrow('closed');
    await expect(app.advance(1)).rejects.toThrow('closed');
  });
});
