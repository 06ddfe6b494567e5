import { isList, type Fields, type Scalar } from '../../values/plain-data.js';
import { ExactSum } from './exact-sum.js';

/** One partition's part of a group. The sums are decimals as text, in the order of the layout's. */
export type StoredTally = {
  readonly key: Scalar | readonly Scalar[];
  readonly count: number;
  readonly sum: readonly string[];
};

const DECIMAL = /^-?\d{1,700}(\.\d{1,700})?(e[+-]\d{1,3})?$/;
const PARTITION_DIGITS = 2;

/** A group's key is followed by the partition's number, so that its parts lie side by side. */
export function tallyKeyOf(group: string, partition: number): string {
  return group + partition.toString(16).padStart(PARTITION_DIGITS, '0');
}

export function groupOfTallyKey(key: string): string {
  return key.slice(0, -PARTITION_DIGITS);
}

/** A count of rows with their sums, or a change to one. */
export class Tally {
  count = 0;
  readonly sums: readonly ExactSum[];

  constructor(
    readonly key: StoredTally['key'],
    sums: number,
  ) {
    this.sums = Array.from({ length: sums }, () => new ExactSum());
  }

  get isZero(): boolean {
    return this.count === 0 && this.sums.every((sum) => sum.isZero);
  }

  /** Someone may have edited the document by hand. What is unreadable counts for nothing, until verify repairs it. */
  addStored({ count, sum }: Fields): void {
    if (typeof count === 'number') this.count += count;
    this.sums.forEach((own, at) => {
      const amount = isList(sum) ? sum[at] : undefined;
      if (typeof amount === 'string' && DECIMAL.test(amount)) own.add(amount);
    });
  }

  toStored(): StoredTally {
    return { key: this.key, count: this.count, sum: this.sums.map(String) };
  }
}
