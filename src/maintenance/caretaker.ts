import type { Subscription } from 'rxjs';
import { hasCode } from '../errors.js';
import { partitionsOf, type Partition } from '../generations/checkpoints.js';
import { isLasting } from '../generations/failure.js';
import { generationFor, withChanged } from '../generations/generation.js';
import type { Projection } from '../projections/define-projection.js';
import { assigneeOf, workersAmong } from '../workers/assignment.js';
import type { View } from '../workers/member.js';
import type { Runtime } from '../workers/runtime.js';
import { needsBuild, type Builder } from './builder.js';
import { dropOrphans } from './sweep.js';
import type { Verifier } from './verifier.js';

export interface RepairOptions {
  /** Milliseconds between runs. */
  readonly every: number;
  /** Also checks rows against a replay of the log. */
  readonly replay: boolean;
}

/** A builder that was taken for dead may wake and write to tables that were already swept. */
const ORPHAN_CHECK_MS = 30_000;
/** The repair job works a fifth of the time. */
const REPAIR_REST = 4;

/** A worker process's chores: building what is missing, dropping what is left over, and the periodic repair. */
export class Caretaker {
  private readonly chores = new Map<string, Promise<void>>();
  private readonly stopping = new AbortController();
  private subscription: Subscription | undefined;
  private orphansCheckedAt = -Infinity;

  constructor(
    private readonly runtime: Runtime,
    private readonly builder: Builder,
    private readonly verifier: Verifier,
    private readonly projections: readonly Projection[],
    private readonly repair: RepairOptions | false,
  ) {}

  start(): void {
    this.subscription = this.runtime.cluster.views.subscribe((view) => {
      this.startChore('sweeping', () => this.sweep(view));
      this.startChore('building', () => this.buildMissing(view));
      this.startChore('repairing', () => this.repairWhatIsDue(view));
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
    const missing = this.projections.filter((each) => needsBuild(view.catalog.get(each.name), each) && mayBuild(each));
    try {
      if (missing.length > 0) await this.builder.buildMissing(missing, this.stopping.signal);
    } catch (error) {
      // The catalog records these, and the status shows them from there.
      if (!isLasting(error) && !hasCode(error, 'aborted')) throw error;
    }
  }

  private async repairWhatIsDue(view: View): Promise<void> {
    const { catalog, cluster } = this.runtime;
    if (!this.repair) return;
    for (const projection of this.projections) {
      const entry = view.catalog.get(projection.name);
      const generation = entry && generationFor(entry, projection);
      if (!generation || cluster.now() < generation.checkedAt + this.repair.every) continue;
      if (assigneeOf(view, partitionsOf(generation)[0] as Partition) !== cluster.id) continue;
      // Marked first, so that a run that fails waits for its next turn.
      await catalog.update(projection.name, (current) =>
        withChanged(current, generation.number, { checkedAt: cluster.now() }),
      );
      const options = { repair: true, replay: this.repair.replay, signal: this.stopping.signal };
      await this.verifier.verify(projection, options, REPAIR_REST);
    }
  }
}
