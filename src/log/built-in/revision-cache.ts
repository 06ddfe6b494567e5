import { LRUCache } from 'lru-cache';
import { NO_STREAM } from '../event-log.js';
import { IMPORT_STREAM_BYTES, weightOfStream } from '../stream-memory.js';

const USUAL_BYTES = 32 * 1024 * 1024;

/** The revisions of the streams that were used last. It must be told of every event, or else cleared. */
export class RevisionCache {
  private revisions = emptyCache();
  private hasEveryStream = true;
  private imports = 0;

  get(stream: string): number | undefined {
    return this.revisions.get(stream) ?? (this.hasEveryStream && this.imports > 0 ? NO_STREAM : undefined);
  }

  set(stream: string, revision: number): void {
    this.revisions.set(stream, revision);
    const budget = this.imports > 0 ? Math.max(IMPORT_STREAM_BYTES, USUAL_BYTES) : USUAL_BYTES;
    while (this.revisions.calculatedSize > budget) {
      this.revisions.pop();
      this.hasEveryStream = false;
    }
  }

  clear(): void {
    // A cache that is only emptied keeps the room that it once took.
    this.revisions = emptyCache();
    this.hasEveryStream = false;
  }

  /** An import goes round far more streams than commands do, so the cache may grow until the result is called. */
  beginImport(): () => void {
    this.imports++;
    return () => {
      if (--this.imports === 0 && this.revisions.calculatedSize > USUAL_BYTES) this.clear();
    };
  }
}

function emptyCache(): LRUCache<string, number> {
  return new LRUCache({ maxSize: Number.MAX_SAFE_INTEGER, sizeCalculation: (_, stream) => weightOfStream(stream) });
}
