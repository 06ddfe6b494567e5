import { LRUCache } from 'lru-cache';
import { asyncScheduler, merge, observeOn, share, Subject, timer, type Observable } from 'rxjs';
import { Alarm } from '../async/alarm.js';
import { whenAborted } from '../async/when-aborted.js';
import { CONTROL, type Identity, type View } from '../cluster/member.js';
import { encodeKey } from '../keys/key-codec.js';
import { under } from '../keys/key-range.js';
import type { Bookmark } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import type { Guard, Item, Store, Writes } from '../store/store.js';
import { TableReader } from '../store/table-reader.js';
import { Overtaken, type Failure } from './failure.js';

export const CHECKPOINT_KEYS = under('checkpoint');

/** A share of a consumer's work, with a checkpoint and a lease of its own. */
export interface Partition {
  readonly consumer: string;
  readonly generation: number;
  readonly index: number;
  /** Names it together with the other partitions of its generation, such as `users.g3`. */
  readonly group: string;
  /** The key of its checkpoint in the control table. */
  readonly key: string;
}

/** How far a partition has come. Every write of its consumer is guarded by `version`, and raises it. */
export type Checkpoint = {
  /** The consumer's name. */
  readonly projection: string;
  readonly generation: number;
  readonly partition: number;
  readonly version: number;
  /** The last event that has taken effect. */
  readonly position: Position;
  readonly id: string;
  /** The process that has the lease. `epoch` rises each time that one takes it. */
  readonly owner: string | null;
  readonly epoch: number;
  readonly halted: Failure | null;
  /** The processes that could not get past an event. Any other is asked first. */
  readonly failedIn?: readonly string[];
  /** The digest of the code that last wrote, and the version at which it took over: 0 if it began the work. */
  readonly code?: string;
  readonly codeSince?: number;
  /** Its generation has been replaced, and takes no more writes. */
  readonly retired: boolean;
  /** When it last moved, by the writer's clock. */
  readonly movedAt: number;
};

export type CheckpointGuard = Guard & { readonly value: Checkpoint };

/** Waits come in bursts, and each would otherwise open a change stream of its own. */
const LINGER_MS = 30_000;

export function partitionOf(consumer: string, generation: number, index: number): Partition {
  const key = encodeKey('checkpoint', consumer, generation, index);
  return { consumer, generation, index, key, group: `${consumer}.g${generation}` };
}

export function checkpointIn({ control }: View, { key }: Partition): Checkpoint | undefined {
  return control.get(key) as Checkpoint | undefined;
}

export function earliestOf(checkpoints: readonly Checkpoint[]): Checkpoint | undefined {
  return checkpoints.toSorted((one, other) => (one.position < other.position ? -1 : 1))[0];
}

export function guardOf(current: Checkpoint, changes: Partial<Checkpoint> = {}): CheckpointGuard {
  const value = { ...current, ...changes, version: current.version + 1 };
  return { table: CONTROL, key: keyOf(current), expected: current.version, value };
}

/** The changes that say whose code is about to write. */
export function writtenBy(code: string, current: Checkpoint): Partial<Checkpoint> {
  return current.code === code ? {} : { code, codeSince: current.version };
}

function keyOf({ projection, generation, partition }: Checkpoint): string {
  return partitionOf(projection, generation, partition).key;
}

export class Checkpoints {
  /** Emits when a checkpoint may have moved, in this process or another. */
  readonly changes: Observable<unknown>;
  private readonly written = new Subject<void>();
  private readonly waits = new Subject<{ readonly key: string; readonly position: Position }>();
  /** Emits when something in this process waits for a checkpoint to reach a position. */
  readonly awaited = this.waits.asObservable();
  private readonly reader: TableReader<Checkpoint>;
  private readonly known = new LRUCache<string, Checkpoint>({ max: 8_192 });

  constructor(
    private readonly store: Store,
    private readonly identity: Identity,
    closing: AbortSignal,
  ) {
    this.reader = new TableReader(store, CONTROL);
    const remote = store.changes(CONTROL).pipe(
      // Delayed by a turn, so that after a commit in this process `lastSeen` is current and no read is needed.
      observeOn(asyncScheduler),
      share({ resetOnRefCountZero: () => merge(timer(LINGER_MS), whenAborted(closing)) }),
    );
    this.changes = merge(this.written, remote);
  }

  /** The newest that this process has seen, with no round trip. Later reads of the store are no older. */
  lastSeen({ key }: Partition): Checkpoint | undefined {
    return this.known.get(key);
  }

  async read({ key }: Partition): Promise<Checkpoint | undefined> {
    const checkpoint = await this.reader.get(key);
    return checkpoint && this.see(checkpoint);
  }

  /** Leaves out the checkpoints that do not exist. */
  async readAll(partitions: readonly Partition[]): Promise<Checkpoint[]> {
    return (await Promise.all(partitions.map((partition) => this.read(partition)))).flatMap((each) => each ?? []);
  }

  /** Waits briefly for partitions that this process works on, whose commits it hears of without asking the store. */
  async awaitOwn(partitions: readonly Partition[], position: Position, ms: number, signal: AbortSignal): Promise<void> {
    const isOurs = (checkpoint?: Checkpoint): boolean =>
      checkpoint?.owner === this.identity.id && !checkpoint.halted && !checkpoint.retired;
    const alarm = new Alarm(this.written, signal);
    for (const until = performance.now() + ms; performance.now() < until && !signal.aborted;) {
      const behind = partitions.filter((partition) => (this.lastSeen(partition)?.position ?? '') < position);
      for (const { key } of behind) this.waits.next({ key, position });
      if (behind.length === 0 || !behind.every((partition) => isOurs(this.lastSeen(partition)))) break;
      await alarm.sleep(until - performance.now());
    }
    alarm.stop();
  }

  /** Starts partitions whose work is done up to the bookmark. */
  async create(partitions: readonly Partition[], { position, id }: Bookmark, code: string): Promise<void> {
    const start = { version: 1, position, id, movedAt: Date.now(), code, codeSince: 0 };
    const items = partitions.map(({ key, consumer, generation, index }): Item<Checkpoint> => {
      const lease = { owner: null, epoch: 0, halted: null, retired: false };
      return { key, value: { projection: consumer, generation, partition: index, ...lease, ...start } };
    });
    await this.store.load(CONTROL, items);
  }

  /** Commits the writes under the guards. Throws `Overtaken` if someone has written since a checkpoint was read. */
  async commit(guards: readonly CheckpointGuard[], writes?: readonly Writes[]): Promise<void> {
    if ((await this.store.commit({ guards, writes })) === 'conflict') throw new Overtaken();
    for (const { value } of guards) this.announce(value);
  }

  /** Tells this process's waiting queries of a checkpoint that it has committed. */
  announce(checkpoint: Checkpoint): void {
    this.see(checkpoint);
    this.written.next();
  }

  private see(checkpoint: Checkpoint): Checkpoint {
    const key = keyOf(checkpoint);
    if (checkpoint.version > (this.known.get(key)?.version ?? 0)) this.known.set(key, checkpoint);
    return checkpoint;
  }
}
