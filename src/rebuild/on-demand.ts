import { setTimeout } from 'node:timers/promises';
import { allFinished } from '../async/all-finished.js';
import { sharedCall } from '../async/shared-call.js';
import { BEAT_MS, type Clock } from '../cluster/clock.js';
import type { Identity, View } from '../cluster/member.js';
import type { Membership } from '../cluster/membership.js';
import { checkpointIn, doneThrough, type Checkpoints } from '../consumers/checkpoints.js';
import { untilNotOvertaken } from '../consumers/failure.js';
import type { Workers } from '../consumers/workers.js';
import type { EventLog } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import type { Projection } from '../projections/define-projection.js';
import type { Demand } from '../queries/demand.js';
import { generationWith, type Need } from '../queries/waiting-list.js';
import { entryIn, generationIn, type Catalog } from '../tables/catalog.js';
import { failureOf, partitionsOf, type Generation } from '../tables/generation.js';
import { buildFor, canKeep } from '../tables/generation-choice.js';
import { buildersOf, type ProjectionWorkers } from '../tables/projection-workers.js';
import type { Retention } from '../tables/retention.js';
import type { Builds } from './builds.js';
import type { Rebuilder } from './rebuilder.js';

const POLL_MS = 100;
/** A process that works on demand and is silent for this long has most likely been frozen, and may never wake. */
const FROZEN_MS = 2 * BEAT_MS;

/** Each says whether it has found work to do. */
type Jobs = Readonly<Record<'build' | 'catchUp', () => Promise<boolean>>>;

/** Builds and catches up projections for the queries of a process without workers. Work goes on if its query gives up. */
export class OnDemand implements Demand {
  readonly isActive: boolean;
  private readonly jobs = new Map<Projection, Jobs>();

  constructor(
    { isOnDemand = false }: Identity,
    private readonly log: EventLog,
    private readonly closing: AbortSignal,
    private readonly clock: Clock,
    private readonly membership: Membership,
    private readonly catalog: Catalog,
    private readonly checkpoints: Checkpoints,
    private readonly workers: Workers,
    private readonly projectionWorkers: ProjectionWorkers,
    private readonly retention: Retention,
    private readonly builds: Builds,
    private readonly rebuilder: Rebuilder,
  ) {
    this.isActive = isOnDemand;
  }

  async meet(projection: Projection, need: Need, waitFor: Position | undefined, signal: AbortSignal): Promise<void> {
    const { build, catchUp } = this.jobsOf(projection);
    const position = waitFor ?? (await this.log.head()).position;
    while (!signal.aborted) {
      this.closing.throwIfAborted();
      const entry = await this.catalog.read(projection.name);
      const generation = generationWith(need, entry, projection);
      if (generation) {
        const checkpoints = await this.checkpoints.readAll(partitionsOf(generation));
        const behind = checkpoints.filter((checkpoint) => doneThrough(checkpoint) < position);
        if (behind.length === 0) return;
        if (await catchUp()) continue;
        if (waitFor === undefined || behind.some(({ halted }) => halted)) return;
      } else {
        if (await build()) continue;
        if (failureOf(entry, projection) && !buildFor(entry, projection)) return;
      }
      await setTimeout(POLL_MS);
    }
  }

  private jobsOf(projection: Projection): Jobs {
    const shared = (job: (view: View) => Promise<boolean>): (() => Promise<boolean>) =>
      sharedCall(() => this.membership.during(() => untilNotOvertaken(() => this.membership.refresh().then(job))));
    const jobs = this.jobs.get(projection) ?? {
      build: shared((view) => this.build(view, projection)),
      catchUp: shared((view) => this.catchUp(view, projection)),
    };
    this.jobs.set(projection, jobs);
    return jobs;
  }

  private async build(view: View, projection: Projection): Promise<boolean> {
    if (buildersOf(view, projection).length > 0) return false;
    const entry = entryIn(view, projection.name);
    const building = entry && buildFor(entry, projection);
    if (building && this.isGivenUp(view, building)) {
      await this.retention.remove(view, ({ job, state }) => job === building.job && state === 'building');
    } else if (!this.rebuilder.isMissing(entry, projection)) return false;
    await this.membership.join();
    await this.rebuilder.buildMissing([projection], this.closing);
    return true;
  }

  private isGivenUp(view: View, generation: Generation): boolean {
    const builder = [...view.alive, ...view.silent].find(({ id }) => id === generation.builder);
    return (
      this.builds.isAbandoned(view, generation) || (!!builder?.isOnDemand && this.clock.silenceOf(builder) > FROZEN_MS)
    );
  }

  private async catchUp(view: View, projection: Projection): Promise<boolean> {
    const { workers } = this;
    const generation = generationIn(view, projection);
    // A duty removes the tables that this release has no code for.
    if (!generation || !canKeep(projection, generation)) return false;
    const { position } = await this.log.head();
    const due = this.projectionWorkers.worksOf(view, projection).filter((work) => {
      const checkpoint = checkpointIn(view, work.partition);
      return !!checkpoint && doneThrough(checkpoint) < position && workers.isUnattended(view, work);
    });
    if (due.length === 0) return false;
    await this.membership.join();
    await allFinished(due.map((work) => workers.runThrough(view, work, position, this.closing)));
    return true;
  }
}
