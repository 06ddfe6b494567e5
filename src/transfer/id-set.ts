import { hash } from 'node:crypto';
import { countBefore } from '../values/count-before.js';

const NONE = new BigUint64Array();
const FEWEST_TO_PACK = 256;

/** Event ids as 64-bit digests. All but the latest are packed into a sorted array, at eight bytes each. */
export class IdSet {
  private packed = NONE;
  private readonly latest = new Set<bigint>();

  get size(): number {
    return this.packed.length + this.latest.size;
  }

  has(digest: bigint): boolean {
    return this.latest.has(digest) || this.packed[countBefore(this.packed, (each) => each < digest)] === digest;
  }

  add(digest: bigint): void {
    this.latest.add(digest);
    if (this.latest.size < Math.max(FEWEST_TO_PACK, this.packed.length / 8)) return;
    const packed = new BigUint64Array(this.size);
    packed.set(this.packed);
    packed.set([...this.latest], this.packed.length);
    this.packed = packed.sort();
    this.latest.clear();
  }
}

/** An id need only be unique in its stream. */
export function digestOf(id: string, stream = ''): bigint {
  return BigInt(`0x${hash('sha1', id + stream).slice(0, 16)}`);
}
