import { bucketOf } from '../keys/bucket.js';
import { encodeKey } from '../keys/key-codec.js';
import { under } from '../keys/key-range.js';
import type { LogEvent } from '../log/event-log.js';
import { packEvent, unpackEvent } from '../log/pack-event.js';
import { toRowItem, toRowState, type RowState, type StoredRow } from '../projections/row-state.js';
import type { Item, Store, Table } from '../store/store.js';
import { TableReader } from '../store/table-reader.js';

const SPILL_BUCKETS = 16;
const CHUNK_BYTES = 512 * 1024;
const CHUNKS_PER_READ = 8;

type SpillChunk = {
  /** Rows as they were when they left memory, and so before any of their events here. */
  readonly rows: (StoredRow & { readonly id: string })[];
  readonly ids: string[];
  /** One packed event a line, for the id in the same place. */
  readonly events: string;
};

interface Filling {
  readonly rows: SpillChunk['rows'];
  readonly ids: string[];
  readonly events: string[];
  bytes: number;
}

export interface Spilled {
  readonly rows: [id: string, state: RowState][];
  readonly events: [id: string, event: LogEvent][];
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
    this.add(id, state.bytes + 100, (chunk) => chunk.rows.push({ ...toRowItem(id, state).value, id }));
  }

  addEvent(id: string, event: LogEvent): void {
    const packed = packEvent(event);
    this.add(id, packed.length, (chunk) => {
      chunk.ids.push(id);
      chunk.events.push(packed);
    });
  }

  /** Waits only for the previous write, so that folding goes on during this one. */
  async writeFullChunks(): Promise<void> {
    if (this.full.length === 0) return;
    await this.writing;
    (this.writing = this.store.load(this.table, this.full.splice(0))).catch(() => undefined);
  }

  async writeAll(): Promise<void> {
    for (const [bucket, chunk] of this.filling) this.close(bucket, chunk);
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
        const lines = value.events.split('\n');
        yield {
          rows: value.rows.map((stored) => [stored.id, toRowState(stored)]),
          events: value.ids.map((id, at) => [id, unpackEvent(lines[at] ?? '')]),
        };
      }
    }
  }

  private add(id: string, bytes: number, put: (chunk: Filling) => void): void {
    const bucket = bucketOf(id, SPILL_BUCKETS, this.path.length + 1);
    let chunk = this.filling.get(bucket);
    if (!chunk) this.filling.set(bucket, (chunk = { rows: [], ids: [], events: [], bytes: 0 }));
    put(chunk);
    chunk.bytes += bytes + id.length;
    if (chunk.bytes > CHUNK_BYTES) this.close(bucket, chunk);
  }

  private close(bucket: number, { rows, ids, events }: Filling): void {
    const key = encodeKey([...this.path, bucket].join(), this.chunks++);
    this.full.push({ key, value: { rows, ids, events: events.join('\n') } });
    this.filling.delete(bucket);
    this.used.add(bucket);
  }
}
