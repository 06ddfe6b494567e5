import { Alarm } from '../async/alarm.js';
import { allFinished } from '../async/all-finished.js';
import type { View } from '../cluster/member.js';
import type { Membership } from '../cluster/membership.js';
import type { Duty, Task } from '../cluster/supervisor.js';
import { isLasting } from '../consumers/failure.js';
import { hasCode, IndexTableError } from '../errors.js';
import type { EventLog } from '../log/event-log.js';
import type { Projection } from '../projections/define-projection.js';
import { entryIn, type Catalog } from '../tables/catalog.js';
import { failureOf, hasTable, type CatalogEntry } from '../tables/generation.js';
import { baseFor, buildFor, generationFor, ownGeneration } from '../tables/generation-choice.js';
import { buildersOf } from '../tables/projection-workers.js';
import { listOf } from '../values/plain-data.js';
import type { Annexes } from './annexes.js';
import { progressOf, type Build, type BuildOptions, type Builds, type Scope } from './builds.js';
import type { BulkLoader } from './bulk-loader.js';
import type { SwitchOver } from './switch-over.js';

const POLL_MS = 1_000;

export const BUILDING = 'building';

/** Gives nothing, where there is no need to build. */
type ScopeFor = (entry: CatalogEntry, projection: Projection) => Scope | undefined;

/** Decides what to build, and sees each build through: from the log or, for an annex, from the rows. */
export class Rebuilder implements Duty {
  constructor(
    private readonly projections: readonly Projection[],
    private readonly log: EventLog,
    private readonly membership: Membership,
    private readonly catalog: Catalog,
    private readonly builds: Builds,
    private readonly loader: BulkLoader,
    private readonly switchOver: SwitchOver,
    private readonly annexes: Annexes,
  ) {}

  /** A worker builds what has no generation of its own, unless that is under way or has failed here. */
  tasksFor(view: View): Task[] {
    const isOurs = (projection: Projection): boolean =>
      buildersOf(view, projection).some(({ id }) => id === this.membership.id);
    const missing = this.projections.filter((each) => this.isMissing(entryIn(view, each.name), each) && isOurs(each));
    return missing.length > 0 ? [{ name: BUILDING, run: (signal) => this.buildMissing(missing, signal) }] : [];
  }

  isMissing(entry: CatalogEntry | undefined, projection: Projection): boolean {
    if (!entry) return true;
    // A build that failed in another process may yet succeed in this one, which may run newer code.
    const failure = failureOf(entry, projection);
    if (failure && (failure.failedIn?.includes(this.membership.id) ?? true)) return false;
    return !ownGeneration(entry, projection) && !buildFor(entry, projection);
  }

  async buildMissing(projections: readonly Projection[], signal: AbortSignal): Promise<void> {
    const scopeFor: ScopeFor = (entry, projection) => {
      const base = baseFor(entry, projection);
      const derived = projection.derived.filter(({ digest }) => !base || !hasTable(base, digest));
      return this.isMissing(entry, projection) ? { derived, base } : undefined;
    };
    await this.build(projections, scopeFor, { signal }).catch((error: unknown) => {
      // The catalog records these, and the status shows them from there.
      if (!isLasting(error) && !hasCode(error, 'aborted', 'not-ready')) throw error;
    });
  }

  /** Resolves once each has a generation newer than the one that served. A build already under way is waited for. */
  async rebuild(projections: readonly Projection[], options: BuildOptions): Promise<void> {
    const { catalog, membership } = this;
    await membership.join();
    const before = new Map<Projection, number>();
    for (const each of projections) before.set(each, generationFor(await catalog.read(each.name), each)?.number ?? 0);
    const isOutdated = (entry: CatalogEntry, projection: Projection): boolean =>
      (ownGeneration(entry, projection)?.number ?? 0) <= (before.get(projection) ?? 0);

    for (let left = projections; left.length > 0;) {
      await this.builds.clearAbandoned(await membership.refresh());
      await this.build(
        left,
        (entry, each) => (isOutdated(entry, each) ? { derived: each.derived } : undefined),
        options,
      );
      await allFinished(left.map((projection) => this.othersFinished(projection, options)));
      const entries = await Promise.all(left.map(({ name }) => catalog.read(name)));
      left = left.filter((projection, at) => isOutdated(entries[at] as CatalogEntry, projection));
    }
  }

  private async build(projections: readonly Projection[], scopeFor: ScopeFor, options: BuildOptions): Promise<void> {
    const builds: Build[] = [];
    const begin = async (projection: Projection): Promise<void> => {
      const scope = (entry: CatalogEntry): Scope | undefined =>
        buildFor(entry, projection) ? undefined : scopeFor(entry, projection);
      builds.push(...listOf(await this.builds.begin(projection, 'building', options, scope)));
    };
    await allFinished(projections.map(begin)).catch((error: unknown) => {
      if (builds.length === 0) throw error;
      for (const build of builds) build.fail(error);
    });
    const replays = builds.filter(({ generation }) => generation.base === undefined);
    const loaded = this.load(replays);
    const run = (build: Build): Promise<void> =>
      replays.includes(build)
        ? loaded.then(() => this.finish(build, () => this.switchOver.to(build)))
        : this.finish(build, () => this.annexes.add(build));
    await allFinished(builds.map(run));
  }

  private async load(builds: readonly Build[]): Promise<void> {
    try {
      if (builds.some(({ signal }) => !signal.aborted)) await this.loader.load(builds, await this.log.head());
    } catch (error) {
      for (const build of builds) build.fail(error);
    }
  }

  private async finish(build: Build, serve: () => Promise<void>): Promise<void> {
    try {
      build.signal.throwIfAborted();
      await serve();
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
        const building = entry && buildFor(entry, projection);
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
