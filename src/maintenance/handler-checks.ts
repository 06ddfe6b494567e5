import { isRecheckDue } from '../async/recheck.js';
import { counted } from '../data/wording.js';
import { hasCode } from '../errors.js';
import { partitionsOf, type Partition } from '../generations/checkpoints.js';
import { isLasting, toFailure } from '../generations/failure.js';
import { generationFor, withChanged, type Generation } from '../generations/generation.js';
import type { Projection } from '../projections/define-projection.js';
import { assigneeOf } from '../workers/assignment.js';
import type { View } from '../workers/member.js';
import type { Runtime } from '../workers/runtime.js';
import type { Verifier } from './verifier.js';

/** Code that keeps changing is checked no more than a tenth of the time. */
const REST_PER_MS_OF_WORK = 10;

/** Compares rows with a replay of the log once other code has had a hand in them, in case `version` was forgotten. */
export class HandlerChecks {
  private readonly startedAt = Date.now();

  constructor(
    private readonly runtime: Runtime,
    private readonly verifier: Verifier,
    /** How long after its start this process checks code whose digest has not changed. */
    private readonly recheckAfterMs: number,
  ) {}

  async checkIfDue(view: View, projection: Projection, signal: AbortSignal): Promise<void> {
    const entry = view.catalog.get(projection.name);
    const generation = entry && generationFor(entry, projection);
    const writers = generation && this.writersOf(view, projection, generation);
    if (!generation || writers === undefined || !this.isDue(generation, writers)) return;

    const at = Date.now();
    const problem = await this.problemOf(projection, signal);
    if (problem === undefined) return;
    const handlerCheck = { writers, at, ms: Date.now() - at, problem };
    await this.runtime.catalog.update(projection.name, (now) => withChanged(now, generation.number, { handlerCheck }));
  }

  /**
   * Changes whenever other code has written to the generation, and is empty while only its builder's has.
   * Nothing, unless this process is the one to check, and no worker with other code is left to spoil the result.
   */
  private writersOf(view: View, projection: Projection, generation: Generation): string | undefined {
    const partitions = partitionsOf(generation);
    const { id } = this.runtime.cluster;
    // A standby may be a script, which would be gone before the replay ends.
    const isWorker = view.alive.some((member) => member.id === id && member.role === 'worker');
    if (!isWorker || assigneeOf(view, partitions[0] as Partition) !== id) return undefined;
    const code = projection.digest();
    const peers = view.alive.flatMap(({ role, projections }) => (role === 'worker' ? projections : []));
    if (peers.some((peer) => peer.rowsFingerprint === projection.rowsFingerprint && peer.code !== code))
      return undefined;
    const checkpoints = partitions.map(({ key }) => view.checkpoints.get(key));
    if (checkpoints.some((each) => !each || each.halted || (each.code !== code && !projection.inline)))
      return undefined;
    if (checkpoints.every((each) => each?.codeSince === 0)) return '';
    return checkpoints.map((each) => each?.codeSince).join();
  }

  private isDue({ handlerCheck, since }: Generation, writers: string): boolean {
    const last = handlerCheck ?? { writers: '', at: since, ms: 0 };
    const now = Date.now();
    if (writers !== last.writers) return Math.abs(now - last.at) >= last.ms * REST_PER_MS_OF_WORK;
    // Where a scavenge removes events, a replay may differ for good, and would raise the alarm after every restart.
    if (!this.runtime.log.appendOnly || now - this.startedAt < this.recheckAfterMs) return false;
    return isRecheckDue(last, this.startedAt, now);
  }

  /** `null` if all is well. Nothing, if a rebuild has replaced the rows meanwhile. */
  private async problemOf(projection: Projection, signal: AbortSignal): Promise<string | null | undefined> {
    try {
      const differing = await this.verifier.countDifferingRows(projection, signal);
      if (differing === 0) return null;
      const scavenged = this.runtime.log.appendOnly ? '' : '. If a scavenge removed events, "resume" accepts the rows';
      return (
        `${counted(differing, 'row is', 'rows are')} not what its handlers now make of the log. ` +
        `If a handler has changed, raise "version". If not, run verify with repair${scavenged}`
      );
    } catch (error) {
      if (hasCode(error, 'not-ready')) return undefined;
      if (!isLasting(error)) throw error;
      return `its code has changed with the same "version", and can no longer replay the log. ${toFailure(error).message}`;
    }
  }
}
