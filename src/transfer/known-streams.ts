import pMap from 'p-map';
import { bucketOf } from '../keys/bucket.js';
import { NO_STREAM, type EventLog } from '../log/event-log.js';
import { IMPORT_STREAM_BYTES, weightOfStream } from '../log/stream-memory.js';
import { digestOf, IdSet } from './id-set.js';

/** Streams share sets, as one each would take far more room than its ids. Only ids in one set can be mistaken for each other. */
const ID_SETS = 1_024;
const STREAMS_AT_ONCE = 512;

/** What one import has seen of the streams that it writes to: the ids of each, up to a revision. It may have moved on since. */
export class KnownStreams {
  private readonly revisions = new Map<string, number>();
  private readonly ids = new Map<number, IdSet>();
  private bytes = 0;

  constructor(
    private readonly log: EventLog,
    /** Unknown streams are taken to be new, without a read, until one proves not to be. */
    private isBlank: boolean,
  ) {}

  /** Comes to know these streams. To make room it may forget all others. */
  async meet(streams: ReadonlySet<string>): Promise<void> {
    if (this.bytes > IMPORT_STREAM_BYTES) this.forgetAll();
    const unknown = [...streams].filter((stream) => !this.revisions.has(stream));
    for (const stream of unknown) {
      this.revisions.set(stream, NO_STREAM);
      this.bytes += weightOfStream(stream);
    }
    // An append that relies on a stale read conflicts.
    if (!this.isBlank) await this.readOn(unknown, true);
  }

  revisionOf(stream: string): number {
    return this.revisions.get(stream) ?? NO_STREAM;
  }

  has(stream: string, digest: bigint): boolean {
    return this.idsOf(stream).has(digest);
  }

  add(stream: string, digests: Iterable<bigint>, revision: number): void {
    const ids = this.idsOf(stream);
    for (const digest of digests) ids.add(digest);
    this.revisions.set(stream, revision);
  }

  /** Reads the rest of these streams, and says whether any had more. From then on no stream is taken to be new. */
  async readOn(streams: Iterable<string>, allowStale = false): Promise<boolean> {
    this.isBlank = false;
    let hadMore = false;
    const read = async (stream: string): Promise<void> => {
      for await (const events of this.log.readStream(stream, { from: this.revisionOf(stream) + 1, allowStale })) {
        for (const { id, revision } of events) this.add(stream, [digestOf(id, stream)], revision);
        hadMore = true;
      }
    };
    await pMap(streams, read, { concurrency: STREAMS_AT_ONCE });
    return hadMore;
  }

  private idsOf(stream: string): IdSet {
    const bucket = bucketOf(stream, ID_SETS);
    const ids = this.ids.get(bucket) ?? new IdSet();
    if (ids.size === 0) this.ids.set(bucket, ids);
    return ids;
  }

  private forgetAll(): void {
    this.revisions.clear();
    this.ids.clear();
    [this.bytes, this.isBlank] = [0, false];
  }
}
