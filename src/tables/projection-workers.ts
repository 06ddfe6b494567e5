import { allFinished } from '../async/all-finished.js';
import { workersAmong } from '../cluster/assignment.js';
import type { Member, View } from '../cluster/member.js';
import type { Duty, Task } from '../cluster/supervisor.js';
import type { Checkpoint, Partition } from '../consumers/checkpoints.js';
import type { Progress } from '../consumers/progress.js';
import type { Work, Workers } from '../consumers/workers.js';
import { withJoined } from '../events/readers-of.js';
import type { LogEvent } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import { Fold } from '../projections/fold.js';
import type { RowRules } from '../projections/row-rules.js';
import { entriesIn, entryIn, generationIn } from './catalog.js';
import { partitionsOf, type CatalogEntry, type Generation } from './generation.js';
import { canKeep, generationFor } from './generation-choice.js';
import type { ParkedRows } from './parked-rows.js';
import type { Projectors } from './projectors.js';

/** Hands projections to the workers, a partition at a time. */
export class ProjectionWorkers implements Duty {
  constructor(
    private readonly projections: readonly Projection[],
    private readonly workers: Workers,
    private readonly projectors: Projectors,
    private readonly parkedRows: ParkedRows,
  ) {}

  tasksFor(view: View): Task[] {
    const turns = entriesIn(view).map(({ name }) => name);
    const works = this.projections.flatMap((each) => this.worksOf(view, each, turns.indexOf(each.name)));
    return this.workers.tasksFor(view, works);
  }

  /** The generations whose first partition is assigned to this process, which is thus the one to check them. */
  ledHere(view: View): [Projection, Generation][] {
    const turns = entriesIn(view).map(({ name }) => name);
    return this.projections.flatMap((projection): [Projection, Generation][] => {
      const [first] = this.worksOf(view, projection, turns.indexOf(projection.name));
      const generation = first && this.workers.isAssignedHere(view, first) && generationIn(view, projection);
      return generation ? [[projection, generation]] : [];
    });
  }

  /** Projects a generation that no worker knows of yet, each partition through its own position. */
  async catchUp(
    projection: Projection,
    generation: Generation,
    through: (partition: number) => Position,
    signal: AbortSignal,
  ): Promise<void> {
    const open = (checkpoint: Checkpoint): Promise<Progress> =>
      this.projectors.open(projection, generation, checkpoint);
    const run = (partition: Partition): Promise<void> =>
      this.workers.catchUp({ partition, open, signal }, through(partition.index));
    await allFinished(partitionsOf(generation).map(run));
    signal.throwIfAborted();
  }

  /** None, while the projection is paused or has no generation. */
  worksOf(view: View, projection: Projection, turn = 0): Work[] {
    const entry = entryIn(view, projection.name);
    const generation = entry && generationFor(entry, projection);
    if (!generation || entry.paused) return [];
    const fits = keepersOf(entry, generation);
    const open: Work['open'] = async (checkpoint, signal) => {
      const progress = await this.projectors.open(projection, generation, checkpoint);
      await this.parkedRows.unparkWhatNowFolds(progress, signal);
      return progress;
    };
    const folds = withJoined<RowRules>([projection]).map((rules) => new Fold(rules));
    const concerns = (event: LogEvent): boolean => folds.some((fold) => fold.concerns(event));
    const work = { code: projection.digest(), isInline: projection.inline, concerns, fits, turn, open };
    return partitionsOf(generation).map((partition) => ({ ...work, partition }));
  }
}

/** Tells the processes that read a generation and have the code to keep it current. */
export function keepersOf(entry: CatalogEntry, generation: Generation): (member: Member) => boolean {
  return ({ projections }) =>
    projections.some(
      (each) => each.name === entry.name && generationFor(entry, each) === generation && canKeep(each, generation),
    );
}

/** The workers that have this very definition. */
export function buildersOf(view: View, { fingerprint }: Projection): Member[] {
  return workersAmong(view, ({ projections }) => projections.some((each) => each.fingerprint === fingerprint));
}
