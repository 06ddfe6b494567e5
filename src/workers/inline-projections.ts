import { Alarm } from '../async/alarm.js';
import { allFinished } from '../async/all-finished.js';
import { IndexTableError } from '../errors.js';
import { partitionsOf, type Checkpoint, type Partition } from '../generations/checkpoints.js';
import { generationFor, type Generation } from '../generations/generation.js';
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
const HOLD_PATIENCE_MS = 20_000;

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
    const stage = async (projection: Projection, [partition, checkpoint]: [Partition, Checkpoint]): Promise<void> => {
      const projector = await this.projectorAt(projection, partition, checkpoint);
      if (!projector) return;
      projectors.set(partition.key, projector);
      if (!(await this.closeGap(projector, after))) return;
      if (await foldAll(projector, events)) staged.set(projector, projector.stage());
      else if (canSplit) throw new IndexTableError('too-large', 'The page changes more than one batch can hold');
    };
    const stageAll = async (projection: Projection): Promise<void> =>
      allFinished((await this.checkpointsOf(projection, after)).map((each) => stage(projection, each)));
    await allFinished(this.projections.map(stageAll)).finally(() => (this.projectors = projectors));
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

  /** Those of the generation that serves. Skipping one that is held or just replaced would let any command through. */
  private async checkpointsOf(projection: Projection, after: Position): Promise<[Partition, Checkpoint][]> {
    const { catalog, checkpoints, cluster } = this.runtime;
    const checkpointOf = async (partition: Partition): Promise<[Partition, Checkpoint | undefined]> => {
      const known = this.projectors.get(partition.key)?.checkpoint;
      return [partition, known?.position === after && !this.mayBeStale ? known : await checkpoints.read(partition)];
    };
    const isOpen = (pair: [Partition, Checkpoint | undefined]): pair is [Partition, Checkpoint] =>
      pair[1]?.retired === false;
    let entry = catalog.lastSeen(projection.name)?.entry;
    for (let replaced: number | undefined; ; entry = await catalog.read(projection.name)) {
      const generation = entry && generationFor(entry, projection);
      if (!generation || generation.number === replaced) return [];
      if (isHeld(cluster.view, generation)) {
        await this.untilReleased(generation);
        this.mayBeStale = true;
        continue;
      }
      const pairs = await Promise.all(partitionsOf(generation).map(checkpointOf));
      if (pairs.every(isOpen)) return pairs;
      replaced = generation.number;
    }
  }

  private async untilReleased(generation: Generation): Promise<void> {
    const { cluster } = this.runtime;
    const alarm = new Alarm(cluster.views);
    const deadline = performance.now() + HOLD_PATIENCE_MS;
    while (isHeld(cluster.view, generation) && performance.now() < deadline) {
      await alarm.sleep(deadline - performance.now());
    }
    alarm.stop();
    if (!isHeld(cluster.view, generation)) return;
    const message = `Inline projection "${generation.projection}" stands still for a rebuild or a repair`;
    throw new IndexTableError('unavailable', message, { details: { projection: generation.projection } });
  }

  private async projectorAt(
    projection: Projection,
    partition: Partition,
    checkpoint: Checkpoint,
  ): Promise<Projector | undefined> {
    const { log } = this.runtime;
    const known = this.projectors.get(partition.key);
    if (checkpoint.halted) return undefined;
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
