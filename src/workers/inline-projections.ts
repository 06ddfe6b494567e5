import { allFinished } from '../async/all-finished.js';
import { IndexTableError } from '../errors.js';
import { partitionsOf, type Partition } from '../generations/checkpoints.js';
import { generationFor } from '../generations/generation.js';
import type { PageRider } from '../log/built-in/page-rider.js';
import type { LogEvent } from '../log/event-log.js';
import { isLasting } from '../generations/failure.js';
import type { Position } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import type { Batch } from '../store/store.js';
import { isHeld } from './assignment.js';
import { Projector, type Staged } from './projector.js';
import type { Runtime } from './runtime.js';

/** A writer closes a gap this small itself. Otherwise a busy log could keep a worker just behind for ever. */
const LARGEST_GAP = 5_000;

/** Folds inline projections for the log's writer. A partition that it must leave out is caught up by a worker. */
export class InlineProjections implements PageRider {
  private projectors = new Map<string, Projector>();
  private staged = new Map<Projector, Staged>();
  private mayBeStale = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly projections: readonly Projection[],
  ) {}

  async prepare(after: Position, events: readonly LogEvent[], canSplit: boolean): Promise<Batch> {
    const [projectors, staged] = [new Map<string, Projector>(), new Map<Projector, Staged>()];
    const stage = async ([projection, partition]: [Projection, Partition]): Promise<void> => {
      const projector = await this.projectorAt(after, projection, partition);
      if (!projector) return;
      projectors.set(partition.key, projector);
      if (!(await this.closeGap(projector, after))) return;
      if (await foldAll(projector, events)) staged.set(projector, projector.stage());
      else if (canSplit) throw new IndexTableError('too-large', 'The page changes more than one batch can hold');
    };
    await allFinished(this.partitions().map(stage)).finally(() => (this.projectors = projectors));
    [this.staged, this.mayBeStale] = [staged, false];
    const parts = [...staged.values()];
    return { guards: parts.map(({ guard }) => guard), writes: parts.flatMap(({ writes }) => writes) };
  }

  settle(isCommitted: boolean): void {
    if (!isCommitted) this.mayBeStale = true;
    for (const [projector, { guard }] of isCommitted ? this.staged : []) {
      projector.committed(this.runtime.checkpoints.announce(guard.value));
    }
    this.staged.clear();
  }

  private partitions(): [Projection, Partition][] {
    const { catalog, cluster } = this.runtime;
    return this.projections.flatMap((projection) => {
      const entry = catalog.lastSeen(projection.name)?.entry;
      const generation = entry && generationFor(entry, projection);
      if (!generation || isHeld(cluster.view, generation)) return [];
      return partitionsOf(generation).map((partition): [Projection, Partition] => [projection, partition]);
    });
  }

  private async projectorAt(
    after: Position,
    projection: Projection,
    partition: Partition,
  ): Promise<Projector | undefined> {
    const { checkpoints, log } = this.runtime;
    const known = this.projectors.get(partition.key);
    const isCurrent = known?.checkpoint.position === after && !this.mayBeStale;
    const checkpoint = isCurrent ? known.checkpoint : await checkpoints.read(partition);
    if (!checkpoint || checkpoint.retired || checkpoint.halted) return undefined;
    if (!known && !(await log.contains(checkpoint))) return undefined;
    // Someone else's lease may have brought new discards, which only a new projector reads.
    if (known?.checkpoint.epoch !== checkpoint.epoch)
      return Projector.open(this.runtime, projection, partition, checkpoint);
    known.restart(checkpoint);
    return known;
  }

  /** Whether the projector now stands just before the page. */
  private async closeGap(projector: Projector, after: Position): Promise<boolean> {
    const { log } = this.runtime;
    const { position } = projector.checkpoint;
    if (position > after || (log.distance(position, after) ?? Infinity) > LARGEST_GAP) return false;
    try {
      for await (const events of log.read(position, after)) if (!(await foldAll(projector, events))) return false;
      return true;
    } catch (error) {
      // That event is already in the log, so no command is to blame. A worker will halt on it.
      if (isLasting(error)) return false;
      throw error;
    }
  }
}

/** False if they do not fit one batch. */
async function foldAll(projector: Projector, events: readonly LogEvent[]): Promise<boolean> {
  for (let next = 0; next < events.length; next = await projector.fold(events, next)) {
    if (projector.isFull) return false;
  }
  return true;
}
