import { LRUCache } from 'lru-cache';
import pMap from 'p-map';
import { NO_STREAM, type EventLog } from '../log/event-log.js';
import { digestOf, IdSet } from './id-set.js';

/** A shorter stream costs little to read again. */
const LONG_STREAM = 200;
const SHORT_STREAM_BYTES = 48 * 1024 * 1024;
const STREAMS_AT_ONCE = 512;

/** The ids that a stream has, up to a revision. It may have moved on since. */
export interface KnownStream {
  readonly name: string;
  readonly ids: IdSet;
  revision: number;
}

/** What one import has seen of the streams that it writes to. */
export class KnownStreams {
  /** Never forgotten, or input that goes round many long streams would read them all again for every batch. */
  private readonly long = new Map<string, KnownStream>();
  private readonly short = new LRUCache<string, KnownStream>({
    maxSize: SHORT_STREAM_BYTES,
    sizeCalculation: ({ ids }, name) => 350 + name.length + 50 * ids.size,
  });

  constructor(
    private readonly log: EventLog,
    /** Unknown streams are taken to be new, without a read, until one proves not to be. */
    private isBlank: boolean,
  ) {}

  /** Takes streams out to work on. `keep` puts them back. */
  async take(names: Iterable<string>): Promise<Map<string, KnownStream>> {
    const streams = new Map<string, KnownStream>();
    const unread: KnownStream[] = [];
    for (const name of names) {
      const known = this.long.get(name) ?? this.short.peek(name);
      const stream = known ?? { name, ids: new IdSet(), revision: NO_STREAM };
      streams.set(name, stream);
      if (known) this.short.delete(name);
      else unread.push(stream);
    }
    // An append that relies on a stale read conflicts.
    if (!this.isBlank) await this.readOn(unread, true);
    return streams;
  }

  keep(streams: Iterable<KnownStream>): void {
    for (const stream of streams) (stream.ids.size >= LONG_STREAM ? this.long : this.short).set(stream.name, stream);
  }

  /** Reads the rest of these streams, and says whether any had more. From then on no stream is taken to be new. */
  async readOn(streams: Iterable<KnownStream>, allowStale = false): Promise<boolean> {
    this.isBlank = false;
    let hadMore = false;
    const read = async (stream: KnownStream): Promise<void> => {
      for await (const events of this.log.readStream(stream.name, { from: stream.revision + 1, allowStale })) {
        for (const { id, revision } of events) {
          stream.ids.add(digestOf(id));
          stream.revision = revision;
        }
        hadMore = true;
      }
    };
    await pMap(streams, read, { concurrency: STREAMS_AT_ONCE });
    return hadMore;
  }
}
