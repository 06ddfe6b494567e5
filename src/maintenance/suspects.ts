import { guardOf, type Checkpoint } from '../generations/checkpoints.js';
import type { Generation } from '../generations/generation.js';
import type { Item, Table } from '../store/store.js';
import { Overtaken, type Leases } from '../workers/leases.js';
import type { Runtime } from '../workers/runtime.js';
import type { Difference, Findings } from './findings.js';

const SUSPECTS_PER_HOLD = 20_000;
const SUSPECTS_PER_COMMIT = 500;
const COMMIT_BYTES = 16 * 1024 * 1024;

export interface Fault extends Difference {
  /** What belongs under the key: nothing, for an extra one. Left out where a repair cannot put it right. */
  readonly right?: Item['value'] | null;
}

export interface Verdict {
  /** How many of the first suspects it covers. Large rows are judged a few at a time. */
  readonly judged: number;
  readonly faults: readonly Fault[];
}

export interface Trial<Suspect> {
  readonly table: Table;
  /** Runs before each judgement, with the checkpoints that the tables stand at. */
  readonly prepare?: (checkpoints: readonly Checkpoint[]) => Promise<void>;
  readonly judge: (suspects: readonly Suspect[]) => Promise<Verdict>;
}

/**
 * A scan under live writes sees differences that are only a matter of timing. So what it finds are suspects, judged
 * again while the generation stands still, and repaired under its guards.
 */
export class Suspects<Suspect> {
  private waiting: Suspect[] = [];

  constructor(
    private readonly runtime: Runtime,
    private readonly leases: Leases,
    private readonly generation: Generation,
    private readonly findings: Findings,
    private readonly trial: Trial<Suspect>,
  ) {}

  async add(suspects: readonly Suspect[]): Promise<void> {
    for (const suspect of suspects) this.waiting.push(suspect);
    if (this.waiting.length >= SUSPECTS_PER_HOLD) await this.settle();
  }

  async settle(): Promise<void> {
    const { runtime, trial, findings } = this;
    if (this.waiting.length === 0) return;
    // Most of the preparing can be done while the workers still run.
    await trial.prepare?.((await runtime.checkpoints.readAll(this.generation)).flatMap((each) => each ?? []));
    const judgeAll = async (held: Checkpoint[]): Promise<void> => {
      await trial.prepare?.(held);
      while (this.waiting.length > 0) {
        const { judged, faults } = await trial.judge(this.waiting.slice(0, SUSPECTS_PER_COMMIT));
        const mendable = findings.repair ? faults.filter(({ right }) => right !== undefined) : [];
        // Even with nothing to write, the guards prove that nobody wrote while we judged.
        for (const part of inCommits(mendable)) held = await this.commit(held, part);
        findings.add(
          faults.map(({ right, ...difference }) => difference),
          mendable.length,
        );
        this.waiting = this.waiting.slice(judged);
      }
    };
    await this.leases.hold(this.generation, judgeAll, findings.signal);
  }

  private async commit(held: readonly Checkpoint[], faults: readonly Fault[]): Promise<Checkpoint[]> {
    const guards = held.map((checkpoint) => guardOf(checkpoint));
    const updates = faults.flatMap(({ key, right }) => (right ? [{ key, value: right }] : []));
    const deletes = faults.filter(({ right }) => !right).map(({ key }) => key);
    const writes = [{ table: this.trial.table, updates, deletes }];
    if ((await this.runtime.store.commit({ guards, writes })) === 'conflict') throw new Overtaken();
    return guards.map(({ value }) => this.runtime.checkpoints.announce(value));
  }
}

/** At least one, which may be empty. */
function inCommits(faults: readonly Fault[]): Fault[][] {
  const parts: Fault[][] = [[]];
  let bytes = 0;
  for (const fault of faults) {
    if (bytes > COMMIT_BYTES) {
      parts.push([]);
      bytes = 0;
    }
    parts.at(-1)?.push(fault);
    bytes += JSON.stringify(fault.right).length;
  }
  return parts;
}
