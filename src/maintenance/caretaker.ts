import type { Subscription } from 'rxjs';
import { hasCode, messageOf } from '../errors.js';
import { partitionsOf, type Partition } from '../generations/checkpoints.js';
import { isLasting } from '../generations/failure.js';
import { generationFor, withChanged, type Generation } from '../generations/generation.js';
import type { Projection } from '../projections/define-projection.js';
import { assigneeOf, workersAmong } from '../workers/assignment.js';
import type { View } from '../workers/member.js';
import type { Runtime } from '../workers/runtime.js';
import { needsBuild, type Builder } from './builder.js';
import type { HandlerChecks } from './handler-checks.js';
import { dropOrphans } from './sweep.js';
import { BACKGROUND_REST, type Verifier } from './verifier.js';

export interface RepairOptions {
  /** Milliseconds between runs. */
  readonly every: number;
  /** Also checks rows against a replay of the log. */
  readonly replay: boolean;
}

/** A builder that was taken for dead may wake and write to tables that were already swept. */
const ORPHAN_CHECK_MS = 30_000;
const REPAIR_RETRY_MS = 10 * 60_000;

/** A worker process's chores: building what is missing, dropping what is left over, and the background checks. */
export class Caretaker {
  private readonly chores = new Map<string, Promise<void>>();
  private readonly stopping = new AbortController();
  private subscription: Subscription | undefined;
  private orphansCheckedAt = -Infinity;
  /** Failures of the repair job that the catalog has yet to hear of, as the store may be what failed. */
  private readonly unrecorded = new Map<Generation, string>();

  constructor(
    private readonly runtime: Runtime,
    private readonly builder: Builder,
    private readonly verifier: Verifier,
    private readonly handlerChecks: HandlerChecks,
    private readonly projections: readonly Projection[],
    private readonly repair: RepairOptions | false,
  ) {}

  start(): void {
    this.subscription = this.runtime.cluster.views.subscribe((view) => {
      this.startChore('sweeping', () => this.sweep(view));
      this.startChore('building', () => this.buildMissing(view));
      this.startChore('repairing', () => this.repairWhatIsDue(view));
      this.startChore('checking changed handlers', () => this.checkHandlers(view));
    });
  }

  async builtSoFar(): Promise<void> {
    await this.chores.get('building');
  }

  async stop(): Promise<void> {
    this.subscription?.unsubscribe();
    this.stopping.abort();
    await Promise.all(this.chores.values());
  }

  private startChore(name: string, work: () => Promise<void>): void {
    if (this.chores.has(name)) return;
    const unlessStopping = (): Promise<void> =>
      work().catch((error: unknown) => {
        if (!this.stopping.signal.aborted) throw error;
      });
    this.chores.set(
      name,
      this.runtime.cluster.attempt(name, unlessStopping).finally(() => this.chores.delete(name)),
    );
  }

  private async sweep(view: View): Promise<void> {
    const { catalog, cluster } = this.runtime;
    await this.builder.tidy(view);
    if (performance.now() < this.orphansCheckedAt + ORPHAN_CHECK_MS) return;
    await dropOrphans(this.runtime);
    for (const projection of this.projections) await catalog.markUsed(projection, cluster.now());
    this.orphansCheckedAt = performance.now();
  }

  private async buildMissing(view: View): Promise<void> {
    const { cluster } = this.runtime;
    const mayBuild = ({ fingerprint }: Projection): boolean =>
      workersAmong(view.alive, ({ projections }) => projections.some((each) => each.fingerprint === fingerprint)).some(
        ({ id }) => id === cluster.id,
      );
    const missing = this.projections.filter(
      (each) => needsBuild(view.catalog.get(each.name), each, cluster.id) && mayBuild(each),
    );
    try {
      if (missing.length > 0) await this.builder.buildMissing(missing, this.stopping.signal);
    } catch (error) {
      // The catalog records these, and the status shows them from there.
      if (!isLasting(error) && !hasCode(error, 'aborted')) throw error;
    }
  }

  private async checkHandlers(view: View): Promise<void> {
    for (const projection of this.projections)
      await this.handlerChecks.checkIfDue(view, projection, this.stopping.signal);
  }

  private async repairWhatIsDue(view: View): Promise<void> {
    const { catalog, cluster } = this.runtime;
    const { signal } = this.stopping;
    if (!this.repair) return;
    const change = ({ projection, number }: Generation, changes: Partial<Generation>): Promise<unknown> =>
      catalog.update(projection, (current) => withChanged(current, number, changes));
    for (const projection of this.projections) {
      const entry = view.catalog.get(projection.name);
      const generation = entry && generationFor(entry, projection);
      const every = Math.min(this.repair.every, generation?.repairFailure ? REPAIR_RETRY_MS : Infinity);
      if (!generation || Math.abs(cluster.now() - generation.checkedAt) < every) continue;
      if (assigneeOf(view, partitionsOf(generation)[0] as Partition) !== cluster.id) continue;
      // Marked first, so that a run that fails waits for its next turn.
      await change(generation, { checkedAt: cluster.now() });
      try {
        await this.verifier.verify(projection, { repair: true, replay: this.repair.replay, signal }, BACKGROUND_REST);
      } catch (error) {
        // A rebuild that overtakes it leaves nothing to repair.
        if (signal.aborted || hasCode(error, 'not-ready')) continue;
        this.unrecorded.set(generation, messageOf(error));
        this.runtime.report({ type: 'trouble', task: `repairing ${projection.name}`, message: messageOf(error) });
      }
    }
    for (const [generation, repairFailure] of this.unrecorded) {
      await change(generation, { repairFailure });
      this.unrecorded.delete(generation);
    }
  }
}
