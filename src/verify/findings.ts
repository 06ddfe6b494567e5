import { z } from 'zod';
import { duplicateSchema } from '../commands/unique-rules.js';
import type { DerivedLayout } from '../projections/derived-layout.js';
import { logReportSchema } from './log-report.js';
import { paceOf, type Pace } from './pace.js';

const DIFFERENCES_LISTED = 100;

const differenceSchema = z.object({
  kind: z.enum(['missing', 'extra', 'different']),
  index: z
    .string()
    .nullable()
    .describe('The index that the entry is in, or another table, such as totals.revenue. Null for a row'),
  id: z.string().describe('The row. Empty for totals'),
  key: z.string().describe("The stored key: MongoDB's _id"),
});

export const verifyReportSchema = z.object({
  projection: z.string(),
  ok: z.boolean().describe('No difference, duplicate or fault of the log was found. After a repair, verify again'),
  ...{ rows: z.int(), entries: z.int(), missing: z.int(), extra: z.int(), different: z.int(), repaired: z.int() },
  differences: z.array(differenceSchema).readonly().describe('The first hundred'),
  duplicates: z.array(duplicateSchema).readonly().describe('Only commands can mend these'),
  log: logReportSchema
    .nullable()
    .describe('Null if the log was not checked. With a fault left in it, no row is checked'),
});

export type Difference = z.infer<typeof differenceSchema>;
export type VerifyReport = z.infer<typeof verifyReportSchema>;

/** One run of `verify`: how it goes about it, and what it has found so far. */
export class Findings {
  readonly counts = { rows: 0, entries: 0, missing: 0, extra: 0, different: 0, repaired: 0 };
  readonly differences: Difference[] = [];

  /** `rest` is how long to pause for each millisecond of work. */
  constructor(
    readonly repair: boolean,
    readonly signal: AbortSignal,
    private readonly rest: number,
  ) {}

  /** Work on scratch tables passes their signal, as an erasure takes them away and waits for that work to stop. */
  startPace(signal = this.signal): Pace {
    return paceOf(this.rest, signal);
  }

  get total(): number {
    return this.counts.missing + this.counts.extra + this.counts.different;
  }

  add(differences: readonly Difference[], repaired: number): void {
    this.counts.repaired += repaired;
    for (const difference of differences) {
      this.counts[difference.kind]++;
      if (this.differences.length < DIFFERENCES_LISTED) this.differences.push(difference);
    }
  }
}

export function kindOfDifference(isExpected: boolean, isStored: boolean): Difference['kind'] {
  return !isStored ? 'missing' : isExpected ? 'different' : 'extra';
}

export function nameInReport({ kind, layout }: DerivedLayout): string {
  return kind === 'index' ? layout.name : `${kind}.${layout.name}`;
}
