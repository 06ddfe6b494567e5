import { LRUCache } from 'lru-cache';
import { merge, share, Subject, timer, type Observable, asyncScheduler, observeOn } from 'rxjs';
import { encodeKey } from '../keys/key-codec.js';
import { under } from '../keys/key-range.js';
import type { Bookmark } from '../log/event-log.js';
import type { Batch, Guard, Store, Writes } from '../store/store.js';
import { TableReader } from '../store/table-reader.js';
import type { Failure, Generation } from './generation.js';
import { CONTROL } from './shared-tables.js';

export const CHECKPOINT_KEYS = under('checkpoint');

export interface Partition {
  readonly generation: Generation;
  readonly index: number;
  readonly key: string;
}

/** How far a partition has come. Every write to its rows is guarded by `version`, and raises it. */
export type Checkpoint = {
  readonly projection: string;
  readonly generation: number;
  readonly partition: number;
  readonly version: number;
  /** The last event that has taken effect. */
  readonly position: Bookmark['position'];
  readonly id: Bookmark['id'];
  /** The process that has the lease. `epoch` rises each time that one takes it. */
  readonly owner: string | null;
  readonly epoch: number;
  readonly halted: Failure | null;
  /** The processes that could not get past an event. Any other is asked first. */
  readonly failedIn?: readonly string[];
  /** The digest of the code that last wrote rows, and the version at which it took over: 0 if it built them. */
  readonly code?: string;
  readonly codeSince?: number;
  /** Its generation has been replaced, and takes no more writes. */
  readonly retired: boolean;
  /** When it last moved, by the writer's clock. */
  readonly movedAt: number;
};

export interface CheckpointGuard extends Guard {
  readonly value: Checkpoint;
}

/** Waits come in bursts, and each would otherwise open a change stream of its own. */
const LINGER_MS = 30_000;

export function partitionsOf(generation: Generation): Partition[] {
  return Array.from({ length: generation.partitions }, (_, index) => ({
    generation,
    index,
    key: encodeKey('checkpoint', generation.projection, generation.number, index),
  }));
}

export function guardOf(current: Checkpoint, changes: Partial<Checkpoint> = {}): CheckpointGuard {
  const value = { ...current, ...changes, version: current.version + 1 };
  return { table: CONTROL, key: keyOf(current), expected: current.version, value };
}

/** The changes that say whose code is about to write rows. */
export function writtenBy(code: string, current: Checkpoint): Partial<Checkpoint> {
  return current.code === code ? {} : { code, codeSince: current.version };
}

function keyOf({ projection, generation, partition }: Checkpoint): string {
  return encodeKey('checkpoint', projection, generation, partition);
}

export class Checkpoints {
  /** Emits when one may have moved, in this process or another. */
  readonly changes: Observable<unknown>;
  /** Emits when this process has moved one. */
  readonly written = new Subject<void>();
  /** Emits when a query in this process waits for one. */
  readonly awaited = new Subject<{ readonly key: string; readonly position: Bookmark['position'] }>();
  private readonly reader: TableReader<Checkpoint>;
  private readonly known = new LRUCache<string, Checkpoint>({ max: 8_192 });

  constructor(
    private readonly store: Store,
    private readonly processId: string,
    closed: Observable<unknown>,
  ) {
    this.reader = new TableReader(store, CONTROL);
    const remote = store.changes(CONTROL).pipe(
      // A turn later, by when a writer in this process has said what it wrote, and no read is needed.
      observeOn(asyncScheduler),
      share({ resetOnRefCountZero: () => merge(timer(LINGER_MS), closed) }),
    );
    this.changes = merge(this.written, remote);
  }

  /** The newest that this process has seen, with no round trip. Later reads of the store are no older. */
  lastSeen({ key }: Partition): Checkpoint | undefined {
    return this.known.get(key);
  }

  /** Whether a worker of this process had the lease, when last seen. */
  isOurs(partition: Partition): boolean {
    const checkpoint = this.lastSeen(partition);
    return checkpoint?.owner === this.processId && !checkpoint.halted && !checkpoint.retired;
  }

  async read({ key }: Partition): Promise<Checkpoint | undefined> {
    const checkpoint = await this.reader.get(key);
    return checkpoint && this.see(checkpoint);
  }

  readAll(generation: Generation): Promise<(Checkpoint | undefined)[]> {
    return Promise.all(partitionsOf(generation).map((partition) => this.read(partition)));
  }

  /** Starts every partition of a generation whose tables are loaded up to the bookmark. */
  async create(generation: Generation, { position, id }: Bookmark, code: string): Promise<void> {
    const items = partitionsOf(generation).map(({ key, index }) => {
      const place = { projection: generation.projection, generation: generation.number, partition: index };
      const lease = { owner: null, epoch: 0, halted: null, retired: false, code, codeSince: 0 };
      return { key, value: { ...place, ...lease, version: 1, position, id, movedAt: Date.now() } satisfies Checkpoint };
    });
    await this.store.load(CONTROL, items);
  }

  /** Commits the writes under the guard. Nothing, if someone else has written since the checkpoint was read. */
  async commit(guard: CheckpointGuard, writes?: readonly Writes[]): Promise<Checkpoint | undefined> {
    const batch: Batch = { guards: [guard], writes };
    return (await this.store.commit(batch)) === 'committed' ? this.announce(guard.value) : undefined;
  }

  /** Tells this process's waiting queries of a checkpoint that it has committed. */
  announce(checkpoint: Checkpoint): Checkpoint {
    this.see(checkpoint);
    this.written.next();
    return checkpoint;
  }

  private see(checkpoint: Checkpoint): Checkpoint {
    const key = keyOf(checkpoint);
    if (checkpoint.version > (this.known.get(key)?.version ?? 0)) this.known.set(key, checkpoint);
    return checkpoint;
  }
}
