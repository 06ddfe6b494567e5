import { createHash } from 'node:crypto';
import type { RangeOptions } from 'lmdb';
import { LRUCache } from 'lru-cache';
import type { KeyRange } from '../store.js';

const PREFIX_LENGTH = 12;

const prefixes = new LRUCache<string, string>({
  max: 10_000,
  memoMethod: (table) => createHash('sha256').update(table).digest('base64').slice(0, PREFIX_LENGTH),
});

/**
 * One table's keys. All tables share one LMDB database, because dropping a named one crashes other processes;
 * each key starts with a short hash of its table's name.
 */
export class KeySpace {
  readonly #prefix: string;

  constructor(table: string) {
    this.#prefix = prefixes.memo(table);
  }

  encode(key: string): Buffer {
    return Buffer.from(this.#prefix + key);
  }

  decode(stored: Buffer): string {
    return stored.toString('utf8', PREFIX_LENGTH);
  }

  range({ from, to }: KeyRange, reverse = false): RangeOptions {
    return reverse
      ? { start: this.encode(to), end: this.encode(from), reverse, exclusiveStart: true, inclusiveEnd: true }
      : { start: this.encode(from), end: this.encode(to) };
  }

  all(): RangeOptions {
    const start = this.encode('');
    return { start, end: Buffer.concat([start, Buffer.of(0xff)]) };
  }
}
