import { defineApp, defineEvents, defineProjection, type App } from 'indextable';
import { z } from 'zod';

export interface Variant {
  readonly version?: number;
  readonly partitions?: number;
  readonly onError?: 'park';
  readonly inline?: boolean;
  /** Multiplies each amount: a changed handler. */
  readonly factor?: number;
  readonly withByCount?: boolean;
  /** Runs inside the handler, which fails if it throws. */
  readonly onAmount?: (amount: number) => void;
}

const events = defineEvents({ Added: z.object({ amount: z.number() }) });

/** Rows that show any event that is lost, doubled or out of order. */
export function talliesWith({ factor = 1, withByCount, onAmount, ...options }: Variant = {}) {
  const tallies = defineProjection({
    ...{ name: 'tallies', version: 1, events, category: 'tally', ...options },
    row: z.object({ kind: z.string(), count: z.number(), total: z.number(), last: z.number() }),
    on: {
      Added: (row, { data: { amount } }) => {
        onAmount?.(amount);
        return {
          kind: 'tally',
          count: (row?.count ?? 0) + 1,
          total: (row?.total ?? 0) + amount * factor,
          last: amount,
        };
      },
    },
    indexes: {
      byKind: { key: 'kind', copy: 'all' },
      byLast: { key: 'last' },
      ...(withByCount && { byCount: { key: 'count' } }),
    },
  });
  return defineApp({ projections: [tallies] });
}

export const add = (id: string | number, amount = 1) => ({ stream: `tally-${id}`, type: 'Added', data: { amount } });

/** The amounts 1 to `count`, dealt out to some rows in turn. */
export const dealt = (count: number, rows: number) => Array.from({ length: count }, (_, at) => add(at % rows, at + 1));

export const failOn = (bad: number) => (amount: number) => {
  if (amount === bad) throw new Error(`cannot add ${bad}`);
};

export type Tally = { kind: string; count: number; total: number; last: number };
type Indexes = { byKind: { key: 'kind'; copy: 'all' }; byLast: { key: 'last' }; byCount: { key: 'count' } };

export const tableOf = (app: App<unknown>) => app.query<Tally, Indexes>('tallies');
export const statusOf = async (app: App<unknown>) => (await app.status()).projections[0]!;
