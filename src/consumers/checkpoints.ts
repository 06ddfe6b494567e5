import { LRUCache } from 'lru-cache';
import {
  asyncScheduler,
  distinctUntilChanged,
  filter,
  map,
  merge,
  observeOn,
  share,
  Subject,
  timer,
  type Observable,
} from 'rxjs';
import { whenAborted } from '../async/when-aborted.js';
import { CONTROL, type Identity, type View } from '../cluster/member.js';
import { encodeKey } from '../keys/key-codec.js';
import { under } from '../keys/key-range.js';
import type { Bookmark } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import type { Guard, Item, Store, Writes } from '../store/store.js';
import { sharedReader, type TableReader } from '../store/table-reader.js';
import { Overtaken, type Failure } from './failure.js';
import type { RecentTopics } from './topics.js';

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
  /** How long a living owner gets to let go, where that is not the length of a lease. */
  readonly patienceMs?: number;
  /** How much longer than usual its owner may need to let go. */
  readonly lingerMs?: number;
}

/** How far a partition has come. Every write of its consumer is guarded by `version`, and raises it. */
export type Checkpoint = {
  /** The consumer's name. */
  readonly projection: string;
  readonly generation: number;
  readonly partition: number;
  readonly version: number;
  /** The last event that it has taken. */
  readonly position: Position;
  readonly id: string;
  /** Set while the events after this position have made work that is left for later commits. */
  readonly unfinishedAfter?: Position | null;
  /** Rises when the consumer's tables change. A reader that knows an older edition may read one that stands still. */
  readonly edition?: number;
  /** The process that has the lease. `epoch` rises each time that one takes it. */
  readonly owner: string | null;
  readonly epoch: number;
  readonly halted: Failure | null;
  /** The processes that could not get past an event. Any other is asked first. */
  readonly failedIn?: readonly string[];
  /** The digest of the code that last wrote, and the version at which it took over: 0 if it began the work. */
  readonly code?: string;
  readonly codeSince?: number;
  readonly topics?: RecentTopics;
  /** The handlers and commands that a reaction's worker last lacked. A process that has them is preferred. */
  readonly wanted?: readonly string[];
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

/** The last event that has had all of its effect. */
export function doneThrough({ position, unfinishedAfter }: Checkpoint): Position {
  return unfinishedAfter ?? position;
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
  private readonly hints: Observable<string | undefined>;
  private readonly written = new Subject<Checkpoint>();
  private readonly waits = new Subject<{ readonly key: string; readonly position: Position }>();
  private readonly reader: TableReader<Checkpoint>;
  private readonly known = new LRUCache<string, Checkpoint>({ max: 8_192 });

  constructor(
    private readonly store: Store,
    private readonly identity: Identity,
    closing: AbortSignal,
  ) {
    this.reader = sharedReader(store, CONTROL);
    this.hints = store.changes(CONTROL).pipe(
      // Delayed by a turn, so that after a commit in this process `lastSeen` is current and no read is needed.
      observeOn(asyncScheduler),
      share({ resetOnRefCountZero: () => merge(timer(identity.isOnDemand ? 0 : LINGER_MS), whenAborted(closing)) }),
    );
  }

  /** Emits when this process has committed one of a consumer's checkpoints. */
  writtenHere(consumer: string): Observable<unknown> {
    return this.written.pipe(filter(({ projection }) => projection === consumer));
  }

  /** Emits when one of a consumer's checkpoints, or the catalog, may have changed in this process or another. */
  changesOf(consumer: string): Observable<unknown> {
    const own = encodeKey('checkpoint', consumer);
    const isOthers = (key = ''): boolean => key.startsWith(CHECKPOINT_KEYS.from) && !key.startsWith(own);
    return this.hints.pipe(filter((key) => !isOthers(key)));
  }

  /** Tells the partition's worker, if it is in this process, that something waits for it to reach a position. */
  await({ key }: Partition, position: Position): void {
    this.waits.next({ key, position });
  }

  /** Emits each position that is waited for, if it is beyond those before it. */
  awaitedOf(partition: Partition): Observable<Position> {
    return this.waits.pipe(
      filter(({ key }) => key === partition.key),
      map(({ position }) => position),
      distinctUntilChanged((furthest, position) => position <= furthest),
    );
  }

  /** Whether this process was last seen at work on the partition, and so hears of its commits without a read. */
  isOurs(partition: Partition): boolean {
    const checkpoint = this.lastSeen(partition);
    return checkpoint?.owner === this.identity.id && !checkpoint.halted && !checkpoint.retired;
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
    this.written.next(checkpoint);
  }

  private see(checkpoint: Checkpoint): Checkpoint {
    const key = keyOf(checkpoint);
    if (checkpoint.version > (this.known.get(key)?.version ?? 0)) this.known.set(key, checkpoint);
    return checkpoint;
  }
}
