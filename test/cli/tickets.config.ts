import { setTimeout } from 'node:timers/promises';
import { defineAggregate, defineApp, defineEvents, defineProjection, type DecideContext } from 'indextable';
import { z } from 'zod';

const ticket = z.object({ postcode: z.string(), floor: z.number() });
const events = defineEvents({ Opened: ticket });

export const services = { postcodeOf: (office: string) => `0${office}` };

const aggregate = defineAggregate({ name: 'ticket', events, state: z.object({}), on: { Opened: () => ({}) } }).command(
  'Open',
  {
    input: z.object({ id: z.string(), office: z.string(), thinkMs: z.number().optional() }),
    id: (input) => input.id,
    decide: async (_, { office, thinkMs }, context: DecideContext<typeof services>) => {
      if (thinkMs) await setTimeout(thinkMs, console.log('thinking'));
      return [{ type: 'Opened', data: { postcode: context.services.postcodeOf(office), floor: 1 } }];
    },
  },
);

const table = (name: string, onError: 'halt' | 'park') =>
  defineProjection({
    ...{ name, version: 1, events, category: 'ticket', row: ticket, onError },
    on: {
      Opened: (_, { data }) => {
        if (data.floor === 13 && !process.env.TICKETS_FIXED)
          throw new Error('no such floor in db://ada:hunter2@localhost');
        if (data.postcode === 'slow') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
        return data;
      },
    },
    indexes: { byPlace: { key: ['postcode', 'floor'] } },
  });

export default defineApp({
  aggregates: [aggregate],
  projections: [table('halting', 'halt'), table('parking', 'park')],
});
