import { defineApp, defineProjection } from 'indextable';
import { z } from 'zod';

const large = defineProjection({
  name: 'large',
  version: 1,
  events: { Made: z.object({}), Touched: z.object({}) },
  category: 'large',
  row: z.object({ text: z.string(), touches: z.number() }),
  on: {
    Made: (_, { streamId }) => ({ text: streamId.padEnd(100_000, '.'), touches: 0 }),
    Touched: (row) => row && { ...row, touches: row.touches + 1 },
  },
  indexes: { byTouches: { key: 'touches' } },
});

export const largeRows = defineApp({ projections: [large] });
