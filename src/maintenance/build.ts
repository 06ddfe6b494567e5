import { randomUUID } from 'node:crypto';
import { IndexTableError } from '../errors.js';
import { isLasting, toFailure } from '../generations/failure.js';
import {
  failureOf,
  nameOf,
  ownGeneration,
  without,
  type CatalogEntry,
  type Generation,
} from '../generations/generation.js';
import { layoutsOf, type Projection } from '../projections/define-projection.js';
import type { BuildProgress } from '../workers/member.js';
import type { Runtime } from '../workers/runtime.js';

const FAILURES_KEPT = 4;
const PROCESSES_KEPT = 1_000;

export interface BuildOptions {
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: BuildProgress) => void;
}

/** A generation that this process is filling: its place in the catalog, its progress, and the signal that ends it. */
export class Build {
  readonly job = randomUUID();
  readonly signal: AbortSignal;
  private readonly stop = new AbortController();
  private registered: { generation: Generation; version: number } | undefined;
  private progress: Omit<BuildProgress, 'projection' | 'generation'> = {
    phase: 'replaying',
    events: 0,
    totalEvents: null,
  };

  constructor(
    private readonly runtime: Runtime,
    readonly projection: Projection,
    private readonly options: BuildOptions,
  ) {
    this.signal = options.signal ? AbortSignal.any([options.signal, this.stop.signal]) : this.stop.signal;
  }

  get isRegistered(): boolean {
    return this.registered !== undefined;
  }

  get generation(): Generation {
    if (!this.registered) throw new Error('The build is not registered');
    return this.registered.generation;
  }

  /** Takes a new generation number and makes its tables, unless the catalog shows that there is no need. */
  async register(state: 'building' | 'scratch', isNeeded: (entry: CatalogEntry) => boolean): Promise<void> {
    const { catalog, cluster, store, report } = this.runtime;
    const { name, fingerprint, rowsFingerprint, partitions } = this.projection;
    const ours = (entry: CatalogEntry): Generation | undefined => entry.generations.find(({ job }) => job === this.job);
    const entry = await catalog.update(name, (current) => {
      if (ours(current) || !isNeeded(current)) return current;
      const [number, now] = [current.lastNumber + 1, cluster.now()];
      const generation: Generation = {
        projection: name,
        number,
        fingerprint,
        rowsFingerprint,
        partitions,
        state,
        indexes: state === 'scratch' ? [] : layoutsOf(this.projection),
        builder: cluster.id,
        job: this.job,
        since: now,
        usedAt: now,
        checkedAt: now,
        types: [...this.projection.handlers.keys()],
      };
      return { ...current, lastNumber: number, generations: [...current.generations, generation] };
    });
    const generation = ours(entry);
    if (!generation) return;
    this.registered = { generation, version: entry.version };
    if (state === 'building')
      report({ type: 'rebuild', projection: name, generation: generation.number, phase: 'started' });
    await store.createTables(catalog.tablesOf(generation).all);
  }

  advance(changes: Partial<Build['progress']>): void {
    this.progress = { ...this.progress, ...changes };
    const progress = { projection: this.projection.name, generation: this.generation.number, ...this.progress };
    this.runtime.cluster.builds.set(nameOf(this.generation), progress);
    this.options.onProgress?.(progress);
  }

  fail(error: unknown): void {
    this.stop.abort(error);
  }

  /** Ends the build if someone has cancelled it, or has taken this process for dead. */
  check(entry: CatalogEntry | undefined): void {
    if (!entry || !this.registered || entry.version < this.registered.version) return;
    if (!entry.generations.some(({ job }) => job === this.job)) this.fail(cancelled(this.projection.name));
  }

  /** Throws unless the generation's tables were still there when this was called. */
  async confirm(): Promise<void> {
    this.check(await this.runtime.catalog.read(this.projection.name));
    this.signal.throwIfAborted();
  }

  /** Takes the generation out of the catalog unless it serves, so that its tables are swept. */
  async end(error?: unknown): Promise<void> {
    if (!this.registered) return;
    const { catalog, cluster, report } = this.runtime;
    const { projection, number, fingerprint, state } = this.generation;
    cluster.builds.delete(nameOf(this.generation));
    if (state === 'building')
      report({ type: 'rebuild', projection, generation: number, phase: error ? 'abandoned' : 'serving' });
    if (state === 'building' && isLasting(error)) report({ type: 'halted', projection, message: error.message });
    await catalog.update(projection, (current) => {
      const entry = without(
        current,
        (each) => each.job === this.job && (each.state === 'building' || each.state === 'scratch'),
      );
      if (entry === current || state === 'scratch' || !isLasting(error) || ownGeneration(entry, this.projection))
        return entry;
      const failedIn = [...(failureOf(entry, this.projection)?.failedIn ?? []), cluster.id].slice(-PROCESSES_KEPT);
      return withFailure(entry, { ...toFailure(error), fingerprint, failedIn });
    });
  }
}

export function cancelled(projection: string): IndexTableError {
  return new IndexTableError('aborted', `The rebuild of projection "${projection}" was cancelled`);
}

/** Keeps workers from starting the same build again at once. */
export function withFailure(entry: CatalogEntry, failure: CatalogEntry['failures'][number]): CatalogEntry {
  const others = entry.failures.filter(({ fingerprint }) => fingerprint !== failure.fingerprint);
  return { ...entry, failures: [...others, failure].slice(-FAILURES_KEPT) };
}
