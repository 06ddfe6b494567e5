import { hash } from 'node:crypto';
import { keepBytes } from '../keys/key-codec.js';
import type { Entry } from '../projections/indexes/index-table.js';
import { isList, type Scalar } from '../values/plain-data.js';
import type { KeyDistribution } from './advice.js';

const KEYS_KEPT = 50_000;
const COMMONEST_LISTED = 20;
const LABEL_BYTES = 200;

export interface CountedKey {
  /** What the stored keys of its entries start with. */
  readonly start: string;
  readonly key: Entry['key'];
  count: number;
  /** A lower bound of the count: the summary lowers every count when it needs room for another key. */
  credit: number;
}

/** Counts entries by key in bounded memory: exactly while the keys fit, and by two summaries after that. */
export class KeyCensus {
  entries = 0;
  /** Misra and Gries's summary, which never loses a key that has more than 1 / `KEYS_KEPT` of the entries. */
  private readonly frequent = new Map<string, CountedKey>();
  /** Exact counts of the keys whose hash is a multiple of `oneIn`. */
  private readonly sample = new Map<number, number>();
  private oneIn = 1;

  add(start: string, key: Entry['key']): void {
    this.entries++;
    this.addToFrequent(start, key);
    this.addToSample(parseInt(hash('sha1', start).slice(0, 13), 16));
  }

  distribution(): KeyDistribution {
    const keysBySize: number[] = [];
    for (const count of this.sample.values()) {
      const size = Math.floor(Math.log2(count));
      keysBySize[size] = (keysBySize[size] ?? 0) + this.oneIn;
    }
    const commonest = [...this.frequent.values()].sort((one, other) => other.count - one.count);
    return {
      distinct: this.distinct,
      commonest: commonest
        .slice(0, COMMONEST_LISTED)
        .map(({ key, count }) => ({ key, count, share: count / this.entries })),
      histogram: Array.from(keysBySize, (keys = 0, size) => ({ least: 2 ** size, most: 2 ** (size + 1) - 1, keys })),
      exact: this.oneIn === 1,
    };
  }

  /** The key whose number of entries is nearest to the mean. */
  typical(): CountedKey | undefined {
    const offMean = ({ count }: CountedKey): number => Math.abs(count - this.entries / this.distinct);
    let nearest: CountedKey | undefined;
    for (const counted of this.frequent.values())
      if (!nearest || offMean(counted) < offMean(nearest)) nearest = counted;
    return nearest;
  }

  private get distinct(): number {
    return Math.min(this.sample.size * this.oneIn, this.entries);
  }

  private addToFrequent(start: string, key: Entry['key']): void {
    if (!this.frequent.has(start) && this.frequent.size === KEYS_KEPT) {
      for (const counted of this.frequent.values()) if (--counted.credit === 0) this.frequent.delete(counted.start);
      if (this.frequent.size === KEYS_KEPT) return;
    }
    let counted = this.frequent.get(start);
    if (!counted) this.frequent.set(start, (counted = { start, key: labelOf(key), count: 0, credit: 0 }));
    counted.count++;
    counted.credit++;
  }

  private addToSample(hashed: number): void {
    if (hashed % this.oneIn !== 0) return;
    this.sample.set(hashed, (this.sample.get(hashed) ?? 0) + 1);
    if (this.sample.size <= KEYS_KEPT) return;
    this.oneIn *= 2;
    for (const each of this.sample.keys()) if (each % this.oneIn !== 0) this.sample.delete(each);
  }
}

/** Cut text is copied, as a slice would keep all of it in memory. */
function labelOf(key: Entry['key']): Entry['key'] {
  const cut = (part: Scalar): Scalar =>
    typeof part === 'string' && part.length > LABEL_BYTES ? structuredClone(`${keepBytes(part, LABEL_BYTES)}…`) : part;
  return isList(key) ? key.map(cut) : cut(key);
}
