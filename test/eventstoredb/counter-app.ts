import { createApp, defineAggregate, defineApp, defineEvents, defineProjection, type AppOptions } from 'indextable';
import { onTestFinished } from 'vitest';
import { z } from 'zod';
import type { LogServer } from '../support/log-server/log-server.js';
import { jsonProposal } from '../support/log-server/records.js';
import { embedded } from '../support/stores.js';

const events = defineEvents({ Counted: z.object({ n: z.number() }) }, { ignored: ['Photographed', 'Renamed'] });

export const counter = defineAggregate({
  name: 'counter',
  events,
  state: z.object({ count: z.number() }),
  on: { Counted: (state) => ({ count: (state?.count ?? 0) + 1 }) },
}).command('Count', {
  input: z.object({ id: z.string() }),
  id: ({ id }) => id,
  decide: (state) => [{ type: 'Counted', data: { n: state?.count ?? 0 } }],
});

/** Each event says how many came before it, so a row shows any that was lost, repeated or out of order. */
export const counters = defineProjection({
  name: 'counters',
  version: 1,
  events,
  category: 'counter',
  row: z.object({ count: z.number(), inOrder: z.boolean() }),
  on: {
    Counted: (row, { data }) => ({
      count: (row?.count ?? 0) + 1,
      inOrder: (row?.inOrder ?? true) && data.n === (row?.count ?? 0),
    }),
  },
  indexes: { byCount: { key: 'count' } },
});

export const LATEST = { waitFor: 'latest', timeout: 60_000 } as const;

export async function startApp(log: AppOptions['log'], options: AppOptions = {}) {
  const definition = defineApp({ aggregates: [counter], projections: [counters] });
  const app = await createApp(definition, { store: options.store ?? embedded.fresh(), log, ...options });
  onTestFinished(() => app.close());
  const table = app.query(counters);
  return { app, table, rowOf: async (id: string) => (await table.get(id, LATEST))?.row };
}

/** Counts on behind the app's back, and gives the last event's offset. */
export function countOn({ database }: LogServer, id: string, times = 1): bigint {
  const first = database.revisionOf(`counter-${id}`) + 1;
  const counted = Array.from({ length: times }, (_, n) => jsonProposal('Counted', { n: first + n }));
  return database.append(`counter-${id}`, 'any', counted)!.position;
}

export function inOrder(count: number) {
  return { count, inOrder: true };
}
