import { setImmediate } from 'node:timers/promises';
import { bucketOf } from '../keys/bucket.js';
import { encodeKey } from '../keys/key-codec.js';
import { under } from '../keys/key-range.js';
import type { LogEvent } from '../log/event-log.js';
import { toRowItem, toRowState, type RowState, type StoredRow } from '../projections/row-state.js';
import type { Item, Store, Table } from '../store/store.js';
import { TableReader } from '../store/table-reader.js';
import { fromSpilled, toSpilled, type SpilledEvent } from './spilled-event.js';

const SPILL_BUCKETS = 16;
const CHUNK_BYTES = 512 * 1024;
const CHUNKS_PER_READ = 8;
/** Only JSON tells an event's true size, and this many of the largest still fit a chunk into a store's item. */
const PACKED_TOGETHER = 12;

type SpillChunk = {
  /** Rows as they were when they left memory, and so before any of their events here. */
  readonly rows: (StoredRow & { readonly id: string })[];
  /** Each is the JSON of some `ForRow`s. */
  readonly events: string[];
};

/** An id that ends its stream's name is given by its length, as `JSON.parse` takes far longer over a short string. */
type ForRow = [id: string | number, event: SpilledEvent];

interface Filling extends SpillChunk {
  readonly bucket: number;
  /** The latest events, which are turned into JSON together. */
  readonly unpacked: ForRow[];
  bytes: number;
}

export interface Spilled {
  readonly rows: [id: string, state: RowState][];
  readonly events: Iterable<[id: string, event: LogEvent]>;
}

/** The rows and events that a fold had no room for, sorted into buckets by id and written as large chunks. */
export class Spill {
  private readonly filling = new Map<number, Filling>();
  private readonly used = new Set<number>();
  private readonly full: Item<SpillChunk>[] = [];
  private chunks = 0;
  private writing: Promise<void> = Promise.resolve();

  /** `path` is the buckets that the fold itself came from, if any. */
  constructor(
    private readonly store: Store,
    private readonly table: Table,
    private readonly path: readonly number[],
  ) {}

  get buckets(): number[] {
    return [...this.used];
  }

  addRow(id: string, state: RowState): void {
    const chunk = this.chunkFor(id);
    chunk.rows.push({ ...toRowItem(id, state).value, id });
    chunk.bytes += state.bytes + id.length + 100;
    if (chunk.bytes > CHUNK_BYTES) this.close(chunk);
  }

  addEvent(id: string, event: LogEvent): void {
    const chunk = this.chunkFor(id);
    chunk.unpacked.push([event.stream.endsWith(id) ? id.length : id, toSpilled(event)]);
    if (chunk.unpacked.length === PACKED_TOGETHER || event.bytes > CHUNK_BYTES) pack(chunk);
    if (chunk.bytes > CHUNK_BYTES) this.close(chunk);
  }

  /** Waits only for the previous write, so that folding goes on during this one. */
  async writeFullChunks(): Promise<void> {
    if (this.full.length === 0) return;
    await this.writing;
    (this.writing = this.store.load(this.table, this.full.splice(0))).catch(() => undefined);
  }

  async writeAll(): Promise<void> {
    for (const chunk of this.filling.values()) this.close(chunk);
    await this.writeFullChunks();
    await this.writing;
  }

  async idle(): Promise<void> {
    await this.writing.catch(() => undefined);
  }

  async *read(bucket: number): AsyncGenerator<Spilled> {
    const reader = new TableReader<SpillChunk>(this.store, this.table);
    for await (const items of reader.inChunks(under([...this.path, bucket].join()), CHUNKS_PER_READ)) {
      for (const { value } of items) {
        yield {
          rows: value.rows.map((stored) => [stored.id, toRowState(stored)]),
          events: unpack(value.events),
        };
        await setImmediate(); // The next read is on its way only once the driver has had a turn.
      }
    }
  }

  private chunkFor(id: string): Filling {
    const bucket = bucketOf(id, SPILL_BUCKETS, this.path.length + 1);
    let chunk = this.filling.get(bucket);
    if (!chunk) this.filling.set(bucket, (chunk = { bucket, rows: [], events: [], unpacked: [], bytes: 0 }));
    return chunk;
  }

  private close(chunk: Filling): void {
    const { bucket, rows, events } = chunk;
    pack(chunk);
    this.full.push({ key: encodeKey([...this.path, bucket].join(), this.chunks++), value: { rows, events } });
    this.filling.delete(bucket);
    this.used.add(bucket);
  }
}

function pack(chunk: Filling): void {
  if (chunk.unpacked.length === 0) return;
  const text = JSON.stringify(chunk.unpacked.splice(0));
  chunk.events.push(text);
  chunk.bytes += text.length;
}

function* unpack(texts: readonly string[]): Generator<[id: string, event: LogEvent]> {
  for (const text of texts) {
    for (const [id, spilled] of JSON.parse(text) as ForRow[]) {
      const event = fromSpilled(spilled);
      yield [typeof id === 'string' ? id : event.stream.slice(event.stream.length - id), event];
    }
  }
}
