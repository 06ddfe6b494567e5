import type { Activities } from '../activity.js';
import type { Clock } from '../cluster/clock.js';
import type { View } from '../cluster/member.js';
import type { Duty, Task } from '../cluster/supervisor.js';
import { hasCode, IndexTableError, messageOf } from '../errors.js';
import type { Projection } from '../projections/define-projection.js';
import type { Catalog } from '../tables/catalog.js';
import type { Generation } from '../tables/generation.js';
import type { ProjectionWorkers } from '../tables/projection-workers.js';
import { hasFaultsLeft } from './log-report.js';
import { BACKGROUND_REST, type Verifier } from './verifier.js';

const RETRY_MS = 10 * 60_000;

export interface RepairOptions {
  /** Milliseconds between runs. */
  readonly every: number;
  /** Also checks rows against a replay of the log. */
  readonly replay: boolean;
}

export class PeriodicRepair implements Duty {
  /** Failures that the catalog has yet to hear of, as the store may be what failed. */
  private readonly unrecorded = new Map<Generation, string>();

  constructor(
    private readonly options: RepairOptions,
    private readonly clock: Clock,
    private readonly activities: Activities,
    private readonly catalog: Catalog,
    private readonly workers: ProjectionWorkers,
    private readonly verifier: Verifier,
  ) {}

  tasksFor(view: View): Task[] {
    const due = this.workers.ledHere(view).filter(([, { checkedAt, repairFailure }]) => {
      return (
        Math.abs(this.clock.now() - checkedAt) >= Math.min(this.options.every, repairFailure ? RETRY_MS : Infinity)
      );
    });
    const run = async (signal: AbortSignal): Promise<void> => {
      for (const [at, [projection, generation]] of due.entries())
        await this.repair(projection, generation, at === 0, signal);
      for (const [generation, repairFailure] of this.unrecorded) {
        await this.catalog.change(generation, { repairFailure });
        this.unrecorded.delete(generation);
      }
    };
    return due.length + this.unrecorded.size > 0 ? [{ name: 'repairing', run }] : [];
  }

  private async repair(
    projection: Projection,
    generation: Generation,
    coversLog: boolean,
    signal: AbortSignal,
  ): Promise<void> {
    const { replay } = this.options;
    signal.throwIfAborted();
    // Marked first, so that a run that fails waits for its next turn.
    await this.catalog.change(generation, { checkedAt: this.clock.now() });
    try {
      const options = { repair: true, replay, log: replay && coversLog, signal };
      const { log } = await this.verifier.verify(projection, options, BACKGROUND_REST);
      if (hasFaultsLeft(log)) throw new IndexTableError('log-mismatch', `The log is damaged. ${log?.faults.at(-1)}`);
    } catch (error) {
      // A rebuild that overtakes it leaves nothing to repair.
      if (signal.aborted || hasCode(error, 'not-ready', 'aborted')) return;
      this.unrecorded.set(generation, messageOf(error));
      this.activities.report({ type: 'trouble', task: `repairing ${projection.name}`, message: messageOf(error) });
    }
  }
}
