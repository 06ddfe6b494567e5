import { encodePrefix } from '../../keys/key-codec.js';
import { isWithin, startingWith } from '../../keys/key-range.js';
import type { Item } from '../../store/store.js';
import { keysOf, type TableReader } from '../../store/table-reader.js';
import type { Fields } from '../../values/plain-data.js';
import type { Amendments } from '../amendments/amendments.js';
import { CLAIMS, KEY_USES } from '../amendments/mentions.js';
import { NO_STREAM } from '../event-log.js';
import { toPosition } from '../position.js';
import { numberOf, pagesStarting, parseEvents, readPages, type StoredPage } from './pages.js';
import { chunksOf, firstNumberOf, resetKeyOf, type Chunk, type Pointer } from './stream-chunks.js';
import type { StreamCopier } from './stream-copier.js';

const RESETTABLE = [CLAIMS, KEY_USES];
const RESETTABLE_KEYS = RESETTABLE.map((prefix) => startingWith(encodePrefix(prefix)));

export function isResettable(stream: string): boolean {
  return RESETTABLE.some((prefix) => stream.startsWith(prefix));
}

/**
 * A chunk is stale if a reset has taken its events out of their stream. It is there until the reset removes it, and
 * again if a stalled process copies an old page. It may then stand in the place of the stream's new events.
 */
export class StaleChunks {
  constructor(
    private readonly pages: TableReader<StoredPage>,
    private readonly chunks: TableReader<Chunk>,
    private readonly copier: StreamCopier,
    private readonly amendments: Amendments,
  ) {}

  /** Removes those of the chunks that are stale, and says whether any was. */
  async removeAmong(chunks: readonly Item<Chunk>[]): Promise<boolean> {
    const stale = await this.staleAmong(chunks);
    if (stale.size === 0) return false;
    const successors = new Map<string, Item<Chunk>>();
    let searched = Math.min(...stale.values());
    await this.copier.change(async (through) => {
      for await (const stored of readPages(this.pages, pagesStarting(searched + 1, Math.max(through, searched)))) {
        const pages = stored.map(({ events }) => ({ events: parseEvents(events) }));
        for (const chunk of chunksOf(pages)) if (stale.has(chunk.key)) successors.set(chunk.key, chunk);
      }
      searched = Math.max(through, searched);
      // Read again, as another process may have put the new events there meanwhile.
      const keys = [...stale.keys()];
      const stored = (await this.chunks.getMany(keys)).flatMap((value, at) =>
        value ? { key: keys[at] ?? '', value } : [],
      );
      const left = [...(await this.staleAmong(stored)).keys()];
      const fresh = left.flatMap((key) => successors.get(key) ?? []);
      for (const key of (await this.staleAmong(fresh)).keys()) successors.delete(key);
      const updates = left.flatMap((key) => successors.get(key) ?? []);
      return left.length > 0 ? { updates, deletes: left.filter((key) => !successors.has(key)) } : undefined;
    });
    return true;
  }

  async removeAll(pace: () => Promise<void>): Promise<void> {
    for (const range of RESETTABLE_KEYS) {
      for await (const chunks of this.chunks.inChunks(range)) await this.removeAmong(chunks).then(pace);
    }
  }

  /** By key, the number of the reset. */
  private async staleAmong(all: readonly Item<Chunk>[]): Promise<Map<string, number>> {
    const { revision, resets } = this.amendments;
    const chunks = all.filter(
      ({ key }) => revision > NO_STREAM && RESETTABLE_KEYS.some((range) => isWithin(range, key)),
    );
    const numbers = chunks.map(({ value }) => firstNumberOf(value));
    // Before the pointers are read, as a reset is forgotten once they are all there.
    const unfinished = numbers.map((number) => resets.get(toPosition(number)));
    const pointers = await (this.chunks as TableReader<Fields>).getMany(numbers.map(resetKeyOf));
    const pairs = keysOf(chunks).flatMap((key, at) => {
      const reset = unfinished[at] ? numberOf(unfinished[at]) : (pointers[at] as Pointer | undefined)?.last;
      return reset === undefined ? [] : [[key, reset] as const];
    });
    return new Map(pairs);
  }
}
