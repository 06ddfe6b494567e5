import { setImmediate } from 'node:timers/promises';
import { encodePrefix, ORDERED_BYTES } from '../../keys/key-codec.js';
import { startingWith } from '../../keys/key-range.js';
import type { TableReader } from '../../store/table-reader.js';
import type { EventLog, LogEvent } from '../event-log.js';
import { toPosition } from '../position.js';
import { eventsIn, numberOf, parseEvents } from './pages.js';
import { RevisionCheck } from './revision-check.js';
import { firstNumberOf, type Chunk } from './stream-chunks.js';
import type { StreamCopier } from './stream-copier.js';

/** A shorter log is read whole in no time. */
const SHORTEST_LOG = 10_000;
/** An event costs several times as much from the stream table as from a page, and all are held to be put in order. */
const MOST = { share: 0.1, bytes: 64 * 1024 * 1024 };
const SAMPLE = { places: 6, events: 100 };
const CHUNKS_AT_ONCE = 1_000;

/** Finds the events of small categories in the stream table, where a category's streams lie side by side. */
export class CategoryReader {
  constructor(
    private readonly log: Pick<EventLog, 'read' | 'amendments'>,
    private readonly chunks: TableReader<Chunk>,
    private readonly copier: StreamCopier,
  ) {}

  /** Their events up to a number that the table has reached, in order. Nothing, where the pages should be read instead. */
  async read(categories: readonly string[], last: number): Promise<AsyncIterable<readonly LogEvent[]> | undefined> {
    const all = [...new Set(categories)].map((category) => `${category}-`);
    const prefixes = all.filter((prefix) => !all.some((other) => other !== prefix && prefix.startsWith(other)));
    // A key keeps only the start of a long name.
    if (prefixes.some((prefix) => Buffer.byteLength(prefix) > ORDERED_BYTES)) return undefined;
    if (last < SHORTEST_LOG || this.copier.problem || (await this.seemCommon(prefixes, last))) return undefined;
    const chunks = await this.copier.whileSound(() => this.collect(prefixes, last), 'scan');
    return chunks && this.amended(inLogOrder(chunks, last));
  }

  private async *amended(batches: Iterable<LogEvent[]>): AsyncGenerator<readonly LogEvent[]> {
    for (const events of batches) {
      yield this.log.amendments.apply(events);
      await setImmediate(); // Queries and heartbeats must get their turn.
    }
  }

  private async seemCommon(prefixes: readonly string[], last: number): Promise<boolean> {
    let found = 0;
    const sample = async (_: unknown, place: number): Promise<void> => {
      const after = Math.floor(((place + 0.5) * last) / SAMPLE.places);
      for await (const events of this.log.read(toPosition(after), toPosition(after + SAMPLE.events))) {
        found += events.filter(({ stream }) => prefixes.some((prefix) => stream.startsWith(prefix))).length;
      }
    };
    await Promise.all(Array.from({ length: SAMPLE.places }, sample));
    return found > MOST.share * SAMPLE.places * SAMPLE.events;
  }

  /** Nothing, if they turn out to be too many, or damaged. */
  private async collect(prefixes: readonly string[], last: number): Promise<Chunk[] | undefined> {
    const [chunks, check]: [Chunk[], RevisionCheck] = [[], new RevisionCheck([])];
    let [count, bytes] = [0, 0];
    for (const prefix of prefixes) {
      for await (const items of this.chunks.inChunks(startingWith(encodePrefix(prefix)), CHUNKS_AT_ONCE)) {
        for (const { value } of items) {
          if (firstNumberOf(value) > last) continue;
          const events = eventsIn(value);
          [count, bytes] = [count + events.length, bytes + String(value.events).length];
          if (events.length === 0 || count > MOST.share * last || bytes > MOST.bytes) return undefined;
          check.follow(events);
          chunks.push(value);
        }
      }
    }
    return check.finish().length === 0 ? chunks : undefined;
  }
}

/** The chunks of one page interleave, so an event waits until no later chunk can start before it. */
function* inLogOrder(chunks: readonly Chunk[], last: number): Generator<LogEvent[]> {
  const sorted = chunks.map((chunk) => ({ chunk, first: firstNumberOf(chunk) })).sort((a, b) => a.first - b.first);
  let waiting: LogEvent[] = [];
  for (let at = 0; at < sorted.length; at += CHUNKS_AT_ONCE) {
    const parsed = sorted.slice(at, at + CHUNKS_AT_ONCE).flatMap(({ chunk }) => parseEvents(chunk.events));
    const events = [...waiting, ...parsed].sort((a, b) => (a.position < b.position ? -1 : 1));
    const next = sorted[at + CHUNKS_AT_ONCE]?.first ?? last + 1;
    const due = events.filter(({ position }) => numberOf(position) < next);
    waiting = events.slice(due.length);
    yield due;
  }
}
