import { randomUUID } from 'node:crypto';
import type { Activities } from '../activity.js';
import { LEASE_MS, type Clock } from '../cluster/clock.js';
import type { BuildProgress, View } from '../cluster/member.js';
import type { Membership } from '../cluster/membership.js';
import type { Duty, Task } from '../cluster/supervisor.js';
import type { Troubles } from '../cluster/troubles.js';
import { isLasting, toFailure } from '../consumers/failure.js';
import { hasCode, IndexTableError } from '../errors.js';
import type { Projection } from '../projections/define-projection.js';
import type { DerivedLayout } from '../projections/derived-layout.js';
import { entriesIn, type Catalog } from '../tables/catalog.js';
import { failureOf, without, type CatalogEntry, type Generation } from '../tables/generation.js';
import { buildFor, ownGeneration } from '../tables/generation-choice.js';
import type { Retention } from '../tables/retention.js';
import { listOf } from '../values/plain-data.js';

const FAILURES_KEPT = 4;
const PROCESSES_KEPT = 1_000;
/** A build is much work to lose, so its process gets longer than a worker does. */
const BUILDER_SILENCE_MS = 2 * LEASE_MS;
const CLEARING = 'clearing a build away';

export interface BuildOptions {
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: BuildProgress) => void;
}

/** A generation that this process is filling. */
export interface Build {
  readonly projection: Projection;
  readonly generation: Generation;
  /** Aborts when the build fails, is cancelled, or this process has been taken for dead. */
  readonly signal: AbortSignal;
  readonly fail: (error: unknown) => void;
  readonly advance: (changes: Partial<BuildProgress>) => void;
}

/** The derived tables to build. With a `base`, they are an annex of that generation. */
export interface Scope {
  readonly derived: readonly DerivedLayout[];
  readonly base?: Generation;
}

/** Enters this process's builds in the catalog, and takes out again any build that will not be finished. */
export class Builds implements Duty {
  /** By job. A job is listed before it is in the catalog, so that it never looks abandoned. */
  private readonly jobs = new Map<string, { progress?: BuildProgress; watch?: { unsubscribe(): void } }>();

  constructor(
    private readonly clock: Clock,
    private readonly membership: Membership,
    private readonly troubles: Troubles,
    private readonly activities: Activities,
    private readonly catalog: Catalog,
    private readonly retention: Retention,
  ) {}

  /** Every role has this duty: while a process lives, no other will clear away a build that it abandoned. */
  tasksFor(view: View): Task[] {
    const generations = entriesIn(view).flatMap((entry) => entry.generations);
    if (!this.troubles.has(CLEARING) && !generations.some((each) => this.isAbandoned(view, each))) return [];
    return [{ name: CLEARING, run: () => this.clearAbandoned(view).then(() => this.retention.dropOrphans()) }];
  }

  clearAbandoned(view: View): Promise<void> {
    return this.retention.remove(view, (generation) => this.isAbandoned(view, generation));
  }

  isAbandoned(view: View, { state, builder, job }: Generation): boolean {
    if (state !== 'building' && state !== 'scratch') return false;
    if (builder === this.membership.id) return !this.jobs.has(job);
    if (view.alive.some(({ id }) => id === builder)) return false;
    const silent = view.silent.find(({ id }) => id === builder);
    return !silent || this.clock.silenceOf(silent) > BUILDER_SILENCE_MS;
  }

  /** Takes a new generation number. Nothing, if the catalog shows that there is no need. */
  async begin(
    projection: Projection,
    state: 'building' | 'scratch',
    options: BuildOptions,
    scopeFor: (entry: CatalogEntry) => Scope | undefined,
  ): Promise<Build | undefined> {
    const job = randomUUID();
    const oursIn = (entry: CatalogEntry): Generation | undefined => entry.generations.find((each) => each.job === job);
    const register = (entry: CatalogEntry): CatalogEntry => {
      const scope = !oursIn(entry) && scopeFor(entry);
      if (!scope) return entry;
      const [number, now] = [entry.lastNumber + 1, this.clock.now()];
      const { name, fingerprint, rowsFingerprint, partitions, handlers } = projection;
      const generation: Generation = {
        ...{ projection: name, number, definition: { fingerprint, rowsFingerprint }, types: [...handlers.keys()] },
        ...(scope.base ? { base: scope.base.number, partitions: scope.base.partitions } : { partitions }),
        ...{ state, builder: this.membership.id, job, since: now, usedAt: now, checkedAt: now },
        derived: scope.derived.map((table) => ({ ...table, usedAt: now, ...(scope.base && { annex: number }) })),
      };
      const cleared = state === 'building' && entry.rebuildFailure && { rebuildFailure: null };
      return { ...entry, ...cleared, lastNumber: number, generations: [...entry.generations, generation] };
    };
    this.jobs.set(job, {});
    let generation: Generation | undefined;
    try {
      generation = oursIn(await this.catalog.update(projection.name, register));
      if (!generation) return undefined;
      if (state === 'building') this.report(generation, 'started');
      return this.track(projection, generation, options);
    } finally {
      if (!generation) this.jobs.delete(job);
    }
  }

  /** Takes the generation out of the catalog unless it serves. What this leaves behind is cleared away later. */
  async end({ projection, generation }: Build, error?: unknown): Promise<void> {
    const [{ job, state }, { fingerprint }] = [generation, projection];
    if (state === 'building') this.report(generation, error ? 'abandoned' : 'serving');
    const hasFailed = state === 'building' && error instanceof IndexTableError && !hasCode(error, 'aborted', 'closed');
    const failure = hasFailed ? { ...toFailure(error), fingerprint } : undefined;
    if (failure && isLasting(error))
      this.activities.report({ type: 'halted', projection: projection.name, message: failure.message });
    const remove = (current: CatalogEntry): CatalogEntry => {
      const entry = without(current, (each) => each.job === job && each.state === state);
      if (entry === current || !failure) return entry;
      if (!isLasting(error) || ownGeneration(entry, projection)) return { ...entry, rebuildFailure: failure };
      const failedIn = [...(failureOf(entry, projection)?.failedIn ?? []), this.membership.id].slice(-PROCESSES_KEPT);
      return withFailure(entry, { ...failure, failedIn });
    };
    this.jobs.get(job)?.watch?.unsubscribe();
    await this.troubles.attempt(CLEARING, async () => {
      await this.catalog.update(projection.name, remove).finally(() => this.jobs.delete(job) && this.publish());
      await this.membership.refresh();
      await this.retention.dropOrphans();
    });
  }

  /** Lists tables to compare with, for only as long as `work` runs. */
  async withScratch(
    projection: Projection,
    scope: Scope,
    signal: AbortSignal,
    work: (scratch: Build) => Promise<void>,
  ): Promise<void> {
    const build = (await this.begin(projection, 'scratch', { signal }, () => scope)) as Build;
    await work(build).finally(() => this.end(build));
  }

  /** Whether there was a build to cancel, in any process. */
  async cancel(projection: Projection): Promise<boolean> {
    let wasBuilding = false;
    await this.catalog.update(projection.name, (current) => {
      const entry = without(current, (each) => each === buildFor(current, projection));
      wasBuilding ||= entry !== current;
      if (entry === current || ownGeneration(entry, projection)) return entry;
      return withFailure(entry, { ...toFailure(cancelled(projection.name)), fingerprint: projection.fingerprint });
    });
    await this.membership.nudge();
    return wasBuilding;
  }

  private track(projection: Projection, generation: Generation, { signal, onProgress }: BuildOptions): Build {
    const { name } = projection;
    const stop = new AbortController();
    const watch = this.catalog.entries.subscribe((entry) => {
      if (entry.name === name && !entry.generations.some(({ job }) => job === generation.job))
        stop.abort(cancelled(name));
    });
    const start = { projection: name, generation: generation.number, events: 0, totalEvents: null };
    const job = { watch, progress: { ...start, phase: 'replaying' } as BuildProgress };
    this.jobs.set(generation.job, job);
    return {
      ...{ projection, generation, signal: AbortSignal.any([stop.signal, ...listOf(signal)]) },
      fail: (error) => stop.abort(error),
      advance: (changes) => {
        job.progress = { ...job.progress, ...changes };
        this.publish();
        onProgress?.(job.progress);
      },
    };
  }

  private publish(): void {
    this.membership.publish({ builds: [...this.jobs.values()].flatMap(({ progress }) => progress ?? []) });
  }

  private report({ projection, number }: Generation, phase: 'started' | 'serving' | 'abandoned'): void {
    this.activities.report({ type: 'rebuild', projection, generation: number, phase });
  }
}

export function cancelled(projection: string): IndexTableError {
  return new IndexTableError('aborted', `The rebuild of projection "${projection}" was cancelled`);
}

export function progressOf(view: View, generation: Generation | undefined): BuildProgress | undefined {
  const all = view.alive.flatMap(({ builds }) => builds);
  return all.find((each) => each.projection === generation?.projection && each.generation === generation.number);
}

/** Keeps workers from starting the same build again at once. */
function withFailure(entry: CatalogEntry, failure: CatalogEntry['failures'][number]): CatalogEntry {
  const others = entry.failures.filter(({ fingerprint }) => fingerprint !== failure.fingerprint);
  return { ...entry, failures: [...others, failure].slice(-FAILURES_KEPT) };
}
