import type { Rechecks } from '../async/recheck.js';
import type { View } from '../cluster/member.js';
import type { Duty, Task } from '../cluster/supervisor.js';
import { checkpointIn } from '../consumers/checkpoints.js';
import { isLasting, toFailure } from '../consumers/failure.js';
import { hasCode } from '../errors.js';
import type { EventLog } from '../log/event-log.js';
import type { Projection } from '../projections/define-projection.js';
import { rowsFingerprintOf } from '../projections/fingerprint.js';
import type { Catalog } from '../tables/catalog.js';
import { partitionsOf, UNCHECKED, type Generation } from '../tables/generation.js';
import type { ProjectionWorkers } from '../tables/projection-workers.js';
import { counted } from '../text/wording.js';
import type { DerivedCheck } from './derived-check.js';
import { Findings } from './findings.js';
import type { RowCheck } from './row-check.js';
import { BACKGROUND_REST } from './verifier.js';

/** Code that keeps changing is checked no more than a tenth of the time. */
const REST_PER_MS_OF_WORK = 10;

/** Compares rows with a replay of the log once other code has written to them, in case `version` was forgotten. */
export class HandlerChecks implements Duty {
  constructor(
    private readonly rechecks: Rechecks,
    private readonly log: EventLog,
    private readonly catalog: Catalog,
    private readonly workers: ProjectionWorkers,
    private readonly rows: RowCheck,
    private readonly derived: DerivedCheck,
  ) {}

  /** One at a time, as each reads the whole log. */
  tasksFor(view: View): Task[] {
    for (const [projection, generation] of this.workers.ledHere(view)) {
      const writers = writersOf(view, projection, generation);
      if (writers === undefined || !this.isDue(generation, writers)) continue;
      const run = async (signal: AbortSignal): Promise<void> => {
        const at = Date.now();
        const outcome = await this.problemOf(projection, generation, signal).then(
          (problem) => ({ writers, problem }),
          // An erasure or a rebuild has got in its way. It is due again after the usual rest.
          (error: Error) =>
            !signal.aborted && hasCode(error, 'not-ready', 'aborted') ? UNCHECKED : Promise.reject(error),
        );
        await this.catalog.change(generation, { handlerCheck: { ...outcome, at, ms: Date.now() - at } });
      };
      return [{ name: 'checking changed handlers', run }];
    }
    return [];
  }

  private isDue({ handlerCheck, since }: Generation, writers: string): boolean {
    const last = handlerCheck ?? { writers: '', at: since, ms: 0 };
    if (writers !== last.writers) return Math.abs(Date.now() - last.at) >= last.ms * REST_PER_MS_OF_WORK;
    // Where a scavenge removes events, a replay may differ for good, and would raise the alarm after every restart.
    return this.log.appendOnly === true && this.rechecks.isDue(last);
  }

  /** The problem to show in the status, or `null` if the rows are right. */
  private async problemOf(projection: Projection, generation: Generation, signal: AbortSignal): Promise<string | null> {
    const findings = new Findings(false, signal, BACKGROUND_REST);
    let rows: number;
    try {
      await this.rows.run(projection, generation, findings);
      rows = findings.total;
      if (rows === 0 && projection.computed.length > 0) await this.derived.run(projection, generation, findings);
    } catch (error) {
      if (!isLasting(error)) throw error;
      return `its code has changed with the same "version", and can no longer replay the log. ${toFailure(error).message}`;
    }
    if (findings.total === 0) return null;
    if (rows === 0) {
      return (
        `${counted(findings.total, 'entry or total is', 'entries and totals are')} not what its code now makes of the rows. ` +
        'If a computed field has changed, raise "version". If not, run verify with repair'
      );
    }
    const scavenged = this.log.appendOnly ? '' : '. If a scavenge removed events, "resume" accepts the rows';
    return (
      `${counted(findings.total, 'row is', 'rows are')} not what its handlers now make of the log. ` +
      `If a handler has changed, raise "version". If not, run verify with repair${scavenged}`
    );
  }
}

/**
 * Changes whenever other code has written to the generation, and is empty while only its builder's has.
 * Nothing, while a worker with other code still runs and could write again.
 */
function writersOf(view: View, projection: Projection, generation: Generation): string | undefined {
  const code = projection.digest();
  const peers = view.alive.flatMap(({ role, projections }) => (role === 'worker' ? projections : []));
  if (peers.some((peer) => rowsFingerprintOf(peer) === projection.rowsFingerprint && peer.code !== code))
    return undefined;
  const checkpoints = partitionsOf(generation).map((partition) => checkpointIn(view, partition));
  if (checkpoints.some((each) => !each || each.halted || (each.code !== code && !projection.inline))) return undefined;
  return checkpoints.every((each) => each?.codeSince === 0) ? '' : checkpoints.map((each) => each?.codeSince).join();
}
