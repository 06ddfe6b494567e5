import { filter, firstValueFrom, throwError, throwIfEmpty, timeout, type Observable } from 'rxjs';
import { allFinished } from '../async/all-finished.js';
import { isHeld } from '../cluster/assignment.js';
import type { View } from '../cluster/member.js';
import type { Membership } from '../cluster/membership.js';
import { doneThrough, type Checkpoint, type Checkpoints, type Partition } from '../consumers/checkpoints.js';
import { isLasting } from '../consumers/failure.js';
import type { Progress, Staged } from '../consumers/progress.js';
import { IndexTableError } from '../errors.js';
import { eventError } from '../events/read-event.js';
import { digest } from '../keys/key-codec.js';
import type { EventLog, InlineWriter, LogEvent } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import { storeClosed } from '../store/store-closed.js';
import type { Commit } from '../store/store.js';
import type { Catalog } from './catalog.js';
import { nameOf, partitionsOf, type Generation } from './generation.js';
import { canKeep, generationFor } from './generation-choice.js';
import type { Projectors } from './projectors.js';

/** A writer closes a gap this small itself. Otherwise a busy log could keep a worker just behind for ever. */
const LARGEST_GAP = 5_000;
const HOLD_PATIENCE_MS = 20_000;

/** Folds inline projections for the log's writer. A partition that it must leave out is caught up by a worker. */
export class InlineProjections implements InlineWriter {
  readonly signature: string;
  private readonly projections: readonly Projection[];
  /** By the partition's key. */
  private opened = new Map<string, Progress>();
  private staged = new Map<Progress, Staged>();
  private mayBeStale = false;

  constructor(
    projections: readonly Projection[],
    private readonly log: EventLog,
    private readonly membership: Membership,
    private readonly catalog: Catalog,
    private readonly checkpoints: Checkpoints,
    private readonly projectors: Projectors,
  ) {
    this.projections = projections.filter(({ inline }) => inline);
    const definitions = this.projections.map((each) => `${each.name} ${each.fingerprint} ${each.digest()}`);
    this.signature = digest(definitions.sort().join());
  }

  async prepare(after: Position, events: readonly LogEvent[], canSplit: boolean): Promise<Commit> {
    const [opened, staged] = [new Map<string, Progress>(), new Map<Progress, Staged>()];
    const stageAll = async (projection: Projection): Promise<void> => {
      const [generation, checkpoints] = (await this.servingAt(after, projection)) ?? [];
      const stage = async (partition: Partition): Promise<void> => {
        const checkpoint = checkpoints?.[partition.index];
        const progress = generation && checkpoint && (await this.open(projection, generation, partition, checkpoint));
        if (!progress) return;
        opened.set(partition.key, progress);
        if (!(await this.closeGap(progress, after))) return;
        const work = (await takeAll(progress, events)) && (await stageFor(progress, after, events, canSplit));
        if (work) staged.set(progress, work);
        else if (canSplit) throw new IndexTableError('too-large', 'The events change more than one commit can hold');
      };
      await allFinished(generation ? partitionsOf(generation).map(stage) : []);
    };
    await allFinished(this.projections.map(stageAll)).finally(() => (this.opened = opened));
    [this.staged, this.mayBeStale] = [staged, false];
    const parts = [...staged.values()];
    return { guards: parts.map(({ guard }) => guard), writes: parts.flatMap(({ writes }) => writes) };
  }

  finish(isCommitted: boolean): void {
    if (!isCommitted) this.mayBeStale = true;
    for (const [progress, staged] of isCommitted ? this.staged : []) {
      progress.committed(staged);
      this.checkpoints.announce(staged.guard.value);
    }
    this.staged.clear();
  }

  /** During a repair or a switch it waits: appending without the projection would pass commands that it refuses. */
  private async servingAt(after: Position, projection: Projection): Promise<[Generation, Checkpoint[]] | undefined> {
    const checkpointOf = async (partition: Partition): Promise<Checkpoint | undefined> => {
      const known = this.opened.get(partition.key)?.checkpoint;
      return known?.position === after && !this.mayBeStale ? known : this.checkpoints.read(partition);
    };
    let entry = this.catalog.lastSeen(projection.name)?.entry;
    for (let replaced: number | undefined; ; entry = await this.catalog.read(projection.name)) {
      const generation = entry && generationFor(entry, projection);
      if (!generation || generation.number === replaced || !canKeep(projection, generation)) return undefined;
      if (await this.waitIfHeld(generation)) continue;
      const checkpoints = await Promise.all(partitionsOf(generation).map(checkpointOf));
      if (checkpoints.every((each): each is Checkpoint => each?.retired === false)) return [generation, checkpoints];
      replaced = generation.number;
    }
  }

  private async waitIfHeld(generation: Generation): Promise<boolean> {
    const isReleased = (view: View): boolean => !isHeld(view, nameOf(generation));
    if (isReleased(this.membership.view)) return false;
    this.mayBeStale = true;
    const message = `Inline projection "${generation.projection}" stands still for a rebuild or a repair`;
    const giveUp = (): Observable<never> => throwError(() => new IndexTableError('unavailable', message));
    await firstValueFrom(
      this.membership.views.pipe(
        filter(isReleased),
        throwIfEmpty(storeClosed),
        timeout({ first: HOLD_PATIENCE_MS, with: giveUp }),
      ),
    );
    return true;
  }

  private async open(
    projection: Projection,
    generation: Generation,
    { key }: Partition,
    checkpoint: Checkpoint,
  ): Promise<Progress | undefined> {
    const known = this.opened.get(key);
    if (checkpoint.halted || (!known && !(await this.log.contains(checkpoint)))) return undefined;
    // Whoever took a lease meanwhile may have added discards, which only a new projector reads.
    if (known?.checkpoint.epoch !== checkpoint.epoch) return this.projectors.open(projection, generation, checkpoint);
    known.restart(checkpoint);
    return known;
  }

  /** Whether the partition has now taken every event up to `after`. */
  private async closeGap(progress: Progress, after: Position): Promise<boolean> {
    const { position } = progress.checkpoint;
    if (position > after || (this.log.distance(position, after) ?? Infinity) > LARGEST_GAP) return false;
    try {
      for await (const events of this.log.read(position, after)) if (!(await takeAll(progress, events))) return false;
      return true;
    } catch (error) {
      // That event is already in the log, so no command is to blame. A worker will halt on it.
      if (isLasting(error)) return false;
      throw error;
    }
  }
}

/** False if they do not fit one batch. */
async function takeAll(progress: Progress, events: readonly LogEvent[]): Promise<boolean> {
  for (let next = 0; next < events.length; next = await progress.take(events, next)) if (progress.isFull) return false;
  return true;
}

/** A row may fail only once it is joined. That refuses a command if nothing else is in the batch to be the cause. */
async function stageFor(
  progress: Progress,
  after: Position,
  events: readonly LogEvent[],
  canSplit: boolean,
): Promise<Staged | undefined> {
  try {
    return await progress.stage();
  } catch (error) {
    if (!isLasting(error)) throw error;
    const last = events.at(-1);
    const isToBlame =
      !canSplit && last && error.code === 'handler-failed' && doneThrough(progress.checkpoint) === after;
    if (isToBlame) throw eventError('handler-failed', last, 'failed in an inline projection', error);
    return undefined;
  }
}
