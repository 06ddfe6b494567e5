import { defineAggregate, defineApp, defineEvents, defineProjection } from 'indextable';
import { z } from 'zod';

export const SECRET_URL = 'postgres://admin:hunter2@db.example/things';

const fields = {
  postcode: z.string().optional(),
  size: z.number().optional(),
  open: z.boolean().optional(),
  tags: z.array(z.string()).optional(),
  mixed: z.union([z.string(), z.number()]).optional(),
  extra: z.unknown().optional(),
};
const thing = z.object({ ...fields, at: z.coerce.date().optional() });
const events = defineEvents({ Put: thing });

/** An app with a key of every type. A test steers its handlers through `faults`. */
export function things({ onError = 'halt' as 'halt' | 'park', partitions = 1, name = 'things' } = {}) {
  const faults = { poison: 'poison', decide: async () => {} };
  const aggregate = defineAggregate({ name: 'thing', events, state: z.object({}), on: {} })
    .command('Put', {
      input: thing.extend({ id: z.string() }),
      id: ({ id }) => id,
      decide: async (_, { id, ...data }) => (await faults.decide(), [{ type: 'Put' as const, data }]),
    })
    .command('Fail', {
      input: z.string(),
      id: () => 'failed',
      decide: (_, message) => Promise.reject(new Error(message)),
    })
    .command('Inflate', {
      input: z.object({ bytes: z.number() }),
      id: () => 'inflated',
      decide: (_, { bytes }) => [{ type: 'Put', data: { extra: 'x'.repeat(bytes) } }],
    });
  const projection = defineProjection({
    name,
    version: 1,
    events,
    category: 'thing',
    onError,
    partitions,
    row: z.object({ ...fields, at: z.date().optional() }),
    on: {
      Put: (row, { data }) => {
        if (data.postcode === faults.poison) throw new Error(`cannot reach ${SECRET_URL} <b>now</b>`);
        return { ...row, ...data };
      },
    },
    indexes: {
      byPostcode: { key: 'postcode', sort: 'size' },
      bySize: { key: 'size', copy: 'all' },
      byOpenAt: { key: ['open', 'at'] },
      byTag: { key: 'tags', caseless: true, copy: ['size'] },
      byMixed: { key: 'mixed' },
      byMixedNumber: { key: 'mixed', types: { mixed: 'number' }, unique: true },
    },
  });
  return { config: defineApp({ aggregates: [aggregate], projections: [projection] }), faults };
}
