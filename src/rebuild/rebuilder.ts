import { Alarm } from '../async/alarm.js';
import { allFinished } from '../async/all-finished.js';
import { workersAmong } from '../cluster/assignment.js';
import type { Member, View } from '../cluster/member.js';
import type { Membership } from '../cluster/membership.js';
import type { Duty, Task } from '../cluster/supervisor.js';
import { isLasting } from '../consumers/failure.js';
import { hasCode, IndexTableError } from '../errors.js';
import type { Bookmark, EventLog } from '../log/event-log.js';
import type { Projection } from '../projections/define-projection.js';
import { entryIn, type Catalog } from '../tables/catalog.js';
import { failureOf, ownGeneration, type CatalogEntry } from '../tables/generation.js';
import { listOf } from '../values/plain-data.js';
import { progressOf, type Build, type BuildOptions, type Builds } from './builds.js';
import type { BulkLoader } from './bulk-loader.js';
import type { SwitchOver } from './switch-over.js';

const POLL_MS = 1_000;

export const BUILDING = 'building';

type IsNeeded = (entry: CatalogEntry, projection: Projection) => boolean;

/** Decides what to build, and sees each build through: register, load in bulk, switch. */
export class Rebuilder implements Duty {
  constructor(
    private readonly projections: readonly Projection[],
    private readonly log: EventLog,
    private readonly membership: Membership,
    private readonly catalog: Catalog,
    private readonly builds: Builds,
    private readonly loader: BulkLoader,
    private readonly switchOver: SwitchOver,
  ) {}

  /** A worker builds what has no generation of its own, unless that is under way or has failed here. */
  tasksFor(view: View): Task[] {
    const { id } = this.membership;
    const isMissing = (entry: CatalogEntry | undefined, projection: Projection): boolean => {
      if (!entry) return true;
      // A build that failed in another process may yet succeed in this one, which may run newer code.
      const failure = failureOf(entry, projection);
      if (failure && (failure.failedIn?.includes(id) ?? true)) return false;
      return !ownGeneration(entry, projection) && !ownGeneration(entry, projection, 'building');
    };
    const missing = this.projections.filter(
      (each) => isMissing(entryIn(view, each.name), each) && buildersOf(view, each).some((member) => member.id === id),
    );
    const run = (signal: AbortSignal): Promise<void> =>
      this.build(missing, isMissing, { signal }).catch((error: unknown) => {
        // The catalog records these, and the status shows them from there.
        if (!isLasting(error) && !hasCode(error, 'aborted')) throw error;
      });
    return missing.length > 0 ? [{ name: BUILDING, run }] : [];
  }

  /** Resolves once each has a generation newer than the one that served. A build already under way is waited for. */
  async rebuild(projections: readonly Projection[], options: BuildOptions): Promise<void> {
    const { catalog, membership } = this;
    await membership.join();
    const numberIn = (entry: CatalogEntry, projection: Projection): number =>
      ownGeneration(entry, projection)?.number ?? 0;
    const before = new Map<Projection, number>();
    for (const each of projections) before.set(each, numberIn(await catalog.read(each.name), each));
    const isOutdated: IsNeeded = (entry, projection) => numberIn(entry, projection) <= (before.get(projection) ?? 0);

    for (let left = projections; left.length > 0;) {
      await this.builds.clearAbandoned(await membership.refresh());
      await this.build(left, isOutdated, options);
      await allFinished(left.map((projection) => this.othersFinished(projection, options)));
      const entries = await Promise.all(left.map(({ name }) => catalog.read(name)));
      left = left.filter((projection, at) => isOutdated(entries[at] as CatalogEntry, projection));
    }
  }

  /** Replays the log into tables that exist only for as long as `work` runs. */
  async withScratch(
    projection: Projection,
    through: Bookmark,
    signal: AbortSignal,
    work: (scratch: Build) => Promise<void>,
  ): Promise<void> {
    const build = (await this.builds.begin(projection, 'scratch', { signal }, () => true)) as Build;
    try {
      await this.loader.load([build], through);
      build.signal.throwIfAborted();
      await work(build);
    } finally {
      await this.builds.end(build);
    }
  }

  private async build(projections: readonly Projection[], isNeeded: IsNeeded, options: BuildOptions): Promise<void> {
    const builds: Build[] = [];
    const begin = async (projection: Projection): Promise<void> => {
      const mayStart = (entry: CatalogEntry): boolean =>
        isNeeded(entry, projection) && !ownGeneration(entry, projection, 'building');
      builds.push(...listOf(await this.builds.begin(projection, 'building', options, mayStart)));
    };
    try {
      await allFinished(projections.map(begin));
      if (builds.length > 0) await this.loader.load(builds, await this.log.head());
    } catch (error) {
      if (builds.length === 0) throw error;
      for (const build of builds) build.fail(error);
    }
    await allFinished(builds.map((build) => this.finish(build)));
  }

  private async finish(build: Build): Promise<void> {
    try {
      build.signal.throwIfAborted();
      await this.switchOver.to(build);
    } catch (error) {
      await this.builds.end(build, error);
      throw error;
    }
    await this.membership.nudge();
    await this.builds.end(build);
  }

  private async othersFinished(projection: Projection, { signal, onProgress }: BuildOptions): Promise<void> {
    const alarm = new Alarm(this.membership.views, signal);
    try {
      let hasWaited = false;
      for (let view = await this.membership.refresh(); ; view = this.membership.view, hasWaited = true) {
        signal?.throwIfAborted();
        const entry = entryIn(view, projection.name);
        const building = entry && ownGeneration(entry, projection, 'building');
        const failure = hasWaited && !building && entry && failureOf(entry, projection);
        if (failure) throw new IndexTableError(failure.code, failure.message);
        if (!building || this.builds.isAbandoned(view, building)) return;
        const progress = progressOf(view, building);
        if (progress) onProgress?.(progress);
        await alarm.sleep(POLL_MS);
      }
    } finally {
      alarm.stop();
    }
  }
}

/** The workers that have this very definition. */
export function buildersOf(view: View, { fingerprint }: Projection): Member[] {
  return workersAmong(view, ({ projections }) => projections.some((each) => each.fingerprint === fingerprint));
}
