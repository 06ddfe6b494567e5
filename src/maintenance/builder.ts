import { exhaustMap, filter } from 'rxjs';
import { allFinished } from '../async/all-finished.js';
import { Alarm } from '../async/alarm.js';
import { IndexTableError } from '../errors.js';
import { failureOf, ownGeneration, without, type CatalogEntry, type Generation } from '../generations/generation.js';
import type { Bookmark } from '../log/event-log.js';
import type { Projection } from '../projections/define-projection.js';
import { LEASE_MS } from '../workers/heartbeat.js';
import type { Leases } from '../workers/leases.js';
import type { View } from '../workers/member.js';
import type { Runtime } from '../workers/runtime.js';
import { Build, cancelled, withFailure, type BuildOptions } from './build.js';
import { bulkLoad } from './bulk-load.js';
import { dropOrphans, sweep } from './sweep.js';
import { switchOver } from './switch-over.js';

/** A build is much work to lose, so its process gets longer than a worker does. */
const BUILDER_SILENCE_MS = 2 * LEASE_MS;
const POLL_MS = 1_000;
const SWEEPING = 'clearing a build away';

/** Builds generations: register, load in bulk, catch up, switch. A build that is interrupted is abandoned. */
export class Builder {
  private readonly builds = new Map<string, Build>();

  constructor(
    private readonly runtime: Runtime,
    private readonly leases: Leases,
  ) {
    runtime.cluster.views.subscribe(({ catalog }) => {
      for (const build of this.builds.values()) build.check(catalog.get(build.projection.name));
    });
    // Others take a live process's build to be going on. So one that an outage cut short is ours to clear away.
    const { cluster } = runtime;
    const hasLeftovers = (view: View): boolean =>
      cluster.troubles.has(SWEEPING) ||
      [...view.catalog.values()].some(({ generations }) =>
        generations.some((each) => each.builder === cluster.id && this.isAbandoned(view, each)),
      );
    const clearAway = (view: View): Promise<void> => cluster.attempt(SWEEPING, () => this.tidy(view));
    cluster.views.pipe(filter(hasLeftovers), exhaustMap(clearAway)).subscribe();
  }

  /** Resolves once each has a generation newer than the one that served. A build already under way is waited for. */
  async rebuild(projections: readonly Projection[], options: BuildOptions): Promise<void> {
    const { catalog, cluster } = this.runtime;
    await cluster.join();
    const serving = async (projection: Projection): Promise<number> =>
      ownGeneration(await catalog.read(projection.name), projection)?.number ?? 0;
    const before = new Map(await Promise.all(projections.map(async (each) => [each, await serving(each)] as const)));
    const isOutdated = (entry: CatalogEntry, projection: Projection): boolean =>
      (ownGeneration(entry, projection)?.number ?? 0) <= (before.get(projection) ?? 0);

    for (let left = projections; left.length > 0;) {
      await this.tidy(await cluster.refresh());
      await this.build(left, isOutdated, options);
      await allFinished(left.map((projection) => this.othersFinished(projection, options)));
      const entries = await Promise.all(left.map(({ name }) => catalog.read(name)));
      left = left.filter((projection, at) => isOutdated(entries[at] as CatalogEntry, projection));
    }
  }

  /** Builds those that have no generation of their own, unless that is under way or has failed for good. */
  buildMissing(projections: readonly Projection[], signal: AbortSignal): Promise<void> {
    return this.build(projections, (entry, each) => needsBuild(entry, each, this.runtime.cluster.id), { signal });
  }

  /** Replays the log into tables that exist only for as long as `work` runs. */
  async withScratch<Result>(
    projection: Projection,
    through: Bookmark,
    options: BuildOptions,
    work: (build: Build) => Promise<Result>,
  ): Promise<Result> {
    const build = this.open(projection, options);
    try {
      await build.register('scratch', () => true);
      await bulkLoad(this.runtime, [build], through);
      build.signal.throwIfAborted();
      return await work(build);
    } finally {
      await this.close(build);
    }
  }

  /** Whether there was a build to cancel, in any process. */
  async cancel(projection: Projection): Promise<boolean> {
    let wasBuilding = false;
    await this.runtime.catalog.update(projection.name, (current) => {
      const entry = without(current, (each) => each === ownGeneration(current, projection, 'building'));
      wasBuilding ||= entry !== current;
      if (entry === current || ownGeneration(entry, projection)) return entry;
      const { code, message } = cancelled(projection.name);
      return withFailure(entry, { code, message, fingerprint: projection.fingerprint });
    });
    await this.runtime.cluster.nudge();
    return wasBuilding;
  }

  /** Drops the generations that nothing needs any more. */
  tidy(view: View): Promise<void> {
    return sweep(this.runtime, view, (generation) => this.isAbandoned(view, generation));
  }

  private async build(
    projections: readonly Projection[],
    isNeeded: (entry: CatalogEntry, projection: Projection) => boolean,
    options: BuildOptions,
  ): Promise<void> {
    const builds = projections.map((projection) => this.open(projection, options));
    try {
      await allFinished(
        builds.map(async (build) => {
          const mayStart = (entry: CatalogEntry): boolean =>
            isNeeded(entry, build.projection) && !ownGeneration(entry, build.projection, 'building');
          await build.register('building', mayStart);
        }),
      );
      const registered = builds.filter((build) => build.isRegistered);
      if (registered.length > 0) await bulkLoad(this.runtime, registered, await this.runtime.log.head());
    } catch (error) {
      for (const build of builds) build.fail(error);
    }
    await allFinished(builds.map((build) => this.finish(build)));
  }

  private async finish(build: Build): Promise<void> {
    try {
      build.signal.throwIfAborted();
      if (build.isRegistered) await switchOver(this.runtime, this.leases, build);
    } catch (error) {
      await this.close(build, error);
      throw error;
    }
    await this.close(build);
  }

  private async othersFinished(projection: Projection, { signal, onProgress }: BuildOptions): Promise<void> {
    const { cluster } = this.runtime;
    const alarm = new Alarm(cluster.views, signal);
    try {
      let awaited: Generation | undefined;
      for (let view = await cluster.refresh(); ; view = cluster.view) {
        signal?.throwIfAborted();
        const entry = view.catalog.get(projection.name);
        const building = entry && ownGeneration(entry, projection, 'building');
        const failure = awaited && !building && entry && failureOf(entry, projection);
        if (failure) throw new IndexTableError(failure.code, failure.message);
        if (!building || this.isAbandoned(view, (awaited = building))) return;
        const progress = view.alive
          .flatMap(({ builds }) => builds)
          .find((each) => each.projection === projection.name && each.generation === building.number);
        if (progress) onProgress?.(progress);
        await alarm.sleep(POLL_MS);
      }
    } finally {
      alarm.stop();
    }
  }

  private open(projection: Projection, options: BuildOptions): Build {
    const build = new Build(this.runtime, projection, options);
    this.builds.set(build.job, build);
    return build;
  }

  /** Whatever is left behind here is swept later. */
  private async close(build: Build, error?: unknown): Promise<void> {
    const { cluster } = this.runtime;
    await cluster.attempt(SWEEPING, async () => {
      await build.end(error).finally(() => this.builds.delete(build.job));
      await cluster.refresh();
      if (build.isRegistered) await dropOrphans(this.runtime);
    });
  }

  private isAbandoned(view: View, { state, builder, job }: Generation): boolean {
    const { cluster } = this.runtime;
    if (state !== 'building' && state !== 'scratch') return false;
    if (builder === cluster.id) return !this.builds.has(job);
    if (view.alive.some(({ id }) => id === builder)) return false;
    const silent = view.silent.find(({ id }) => id === builder);
    return !silent || cluster.silenceOf(silent) > BUILDER_SILENCE_MS;
  }
}

/** A build that failed in another process may yet succeed in this one, which may run newer code. */
export function needsBuild(entry: CatalogEntry | undefined, projection: Projection, processId: string): boolean {
  if (!entry) return true;
  const failure = failureOf(entry, projection);
  const isWorthATry = !failure || (failure.failedIn !== undefined && !failure.failedIn.includes(processId));
  return !ownGeneration(entry, projection) && !ownGeneration(entry, projection, 'building') && isWorthATry;
}
