import { defineAggregate, defineApp } from 'indextable';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { openApp, setUps } from '../support/apps.js';
import { added, counter, events } from '../support/domain.js';
import { logServerAt } from '../support/logs.js';
import { times } from '../support/outcomes.js';
import { meterReads } from '../support/store-spies.js';

/** Counters whose handler counts its own calls. */
export function countedApp(snapshotVersion: number | undefined, weight = 1) {
  const folded = { events: 0 };
  const aggregate = defineAggregate({
    name: 'counter',
    events,
    state: z.object({ total: z.number(), at: z.date() }),
    on: {
      Added: (state, { data, recordedAt }) => {
        folded.events++;
        return { total: (state?.total ?? 0) + data.amount * weight, at: recordedAt };
      },
    },
    snapshotVersion,
  }).command('Add', {
    input: z.object({ id: z.string() }),
    id: ({ id }) => id,
    decide: () => [{ type: 'Added', data: { amount: 1 } }],
  });
  return { config: defineApp({ aggregates: [aggregate] }), folded };
}

export function testLongStream(length: number): void {
  test.for(setUps.filter(({ available }) => available))(
    `a command on a stream of ${length} events does about the work of one on a short stream, with the $name`,
    async ({ fresh }) => {
      const options = await fresh();
      const { config, folded } = countedApp(1);
      const meter = meterReads('log.');
      const sent = () => (options.log ? logServerAt(options.log).counts.eventsSent : 0);
      let app = await openApp(config, options);
      const workOn = async (id: string) => {
        const before = { folded: folded.events, sent: sent() };
        const { documents } = await meter(() => app.dispatch('Add', { id }));
        return { folded: folded.events - before.folded, read: documents + sent() - before.sent };
      };
      await app.import([added('short'), ...times(length, () => added('long'))]);
      await workOn('short');
      expect((await workOn('long')).folded).toBeGreaterThan(length);

      const expectLikeShort = async () => {
        const [short, long] = [await workOn('short'), await workOn('long')];
        expect(long.folded).toBeLessThanOrEqual(short.folded + 2);
        expect(long.read).toBeLessThanOrEqual(short.read + 4);
      };
      await expectLikeShort();
      await app.close();
      app = await openApp(config, options);
      await expectLikeShort();
      expect((await app.load(counter, 'long')).state).toEqual({ total: length + 3, at: expect.any(Date) });
    },
  );
}
