import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { EventLog } from '../log/event-log.js';
import type { Position } from '../log/position.js';

/** A shorter stream costs little to read again. */
const LONG_STREAM = 200;
const SHORT_STREAMS_KEPT = 20_000;

/** The event ids that each stream had at a position, as sorted 64-bit digests. */
export class StoredIds {
  /** Never forgotten, or input that goes round many long streams would read them all again for every batch. */
  private readonly long = new Map<string, BigUint64Array>();
  private readonly recent = new LRUCache<string, BigUint64Array>({
    max: SHORT_STREAMS_KEPT,
    ignoreFetchAbort: true,
    fetchMethod: (stream) => this.read(stream),
  });

  constructor(
    private readonly log: EventLog,
    private readonly through: Position,
  ) {}

  async has(stream: string, id: string): Promise<boolean> {
    const digests = this.long.get(stream) ?? (await this.recent.forceFetch(stream));
    return digests.length > 0 && includes(digests, digestOf(id));
  }

  private async read(stream: string): Promise<BigUint64Array> {
    const found: bigint[] = [];
    for await (const events of this.log.readStream(stream, { allowStale: true })) {
      for (const { id, position } of events) if (position <= this.through) found.push(digestOf(id));
      if (events.some(({ position }) => position > this.through)) break;
    }
    const digests = BigUint64Array.from(found).sort();
    if (digests.length >= LONG_STREAM) this.long.set(stream, digests);
    return digests;
  }
}

function digestOf(id: string): bigint {
  return hash('sha1', id, 'buffer').readBigUInt64BE();
}

function includes(sorted: BigUint64Array, wanted: bigint): boolean {
  let [from, to] = [0, sorted.length];
  while (from < to) {
    const middle = (from + to) >>> 1;
    if ((sorted[middle] as bigint) < wanted) from = middle + 1;
    else to = middle;
  }
  return sorted[from] === wanted;
}
