import { setTimeout } from 'node:timers/promises';
import type { Duplicate } from '../commands/unique-rules.js';

const DIFFERENCES_LISTED = 100;

export interface Difference {
  readonly kind: 'missing' | 'extra' | 'different';
  /** The index that the entry is in. `null` for a row. */
  readonly index: string | null;
  readonly id: string;
  /** The stored key: MongoDB's `_id`. */
  readonly key: string;
}

export interface VerifyReport {
  readonly projection: string;
  /** True if there was no difference and no duplicate. A repair does not make it so: verify again for that. */
  readonly ok: boolean;
  readonly rows: number;
  readonly entries: number;
  readonly missing: number;
  readonly extra: number;
  readonly different: number;
  readonly repaired: number;
  /** The first hundred. */
  readonly differences: readonly Difference[];
  /** Unique keys that more than one stream holds. Only commands can mend those. */
  readonly duplicates: readonly Duplicate[];
}

/** One run of `verify`: how it goes about it, and what it has found so far. */
export class Findings {
  readonly counts = { rows: 0, entries: 0, missing: 0, extra: 0, different: 0, repaired: 0 };
  readonly differences: Difference[] = [];
  private restedAt = performance.now();

  /** `rest` is how long to pause for each millisecond of work. */
  constructor(
    readonly repair: boolean,
    readonly signal: AbortSignal,
    private readonly rest: number,
  ) {}

  add(differences: readonly Difference[], repaired: number): void {
    this.counts.repaired += repaired;
    for (const difference of differences) {
      this.counts[difference.kind]++;
      if (this.differences.length < DIFFERENCES_LISTED) this.differences.push(difference);
    }
  }

  /** Called between pages. */
  async pace(): Promise<void> {
    const { signal, rest } = this;
    if (rest > 0)
      await setTimeout((performance.now() - this.restedAt) * rest, undefined, { signal }).catch(() => undefined);
    signal.throwIfAborted();
    this.restedAt = performance.now();
  }
}

export function kindOfDifference(isExpected: boolean, isStored: boolean): Difference['kind'] {
  return !isStored ? 'missing' : isExpected ? 'different' : 'extra';
}
