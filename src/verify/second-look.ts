import { guardOf, type Checkpoint, type Checkpoints, type Partition } from '../consumers/checkpoints.js';
import type { Leases } from '../consumers/leases.js';
import { chunks } from '../store/chunks.js';
import type { Table } from '../store/store.js';
import type { Fields } from '../values/plain-data.js';
import type { Difference, Findings } from './findings.js';

const KEYS_PER_HOLD = 20_000;
const KEYS_PER_COMPARISON = 500;
const COMMIT = { items: KEYS_PER_COMPARISON, weight: 16 * 1024 * 1024 };

/** A key in a table, and the row that it is or should be for. */
export interface Place {
  readonly key: string;
  readonly id: string;
}

export interface Fault extends Difference {
  /** What belongs under the key: `null` for an extra one. Left out where a repair cannot put it right. */
  readonly right?: Fields | null;
}

export interface Comparison {
  readonly table: Table;
  /** Runs before `compare`, with the checkpoints that the tables stand at. */
  readonly prepare?: (checkpoints: readonly Checkpoint[]) => Promise<void>;
  /** `count` is how many of the first places it has compared, as large rows are read a few at a time. */
  readonly compare: (places: readonly Place[]) => Promise<{ count: number; faults: Fault[] }>;
}

/**
 * A scan under live writes sees differences that are only a matter of timing. So each is looked at a second time while
 * the generation stands still, and is repaired under its guards.
 */
export class SecondLook {
  private waiting: Place[] = [];

  constructor(
    private readonly checkpoints: Checkpoints,
    private readonly leases: Leases,
    private readonly partitions: readonly Partition[],
    private readonly findings: Findings,
    private readonly comparison: Comparison,
  ) {}

  async add(places: readonly Place[]): Promise<void> {
    for (const place of places) this.waiting.push(place);
    if (this.waiting.length >= KEYS_PER_HOLD) await this.flush();
  }

  async flush(): Promise<void> {
    const { comparison, findings } = this;
    if (this.waiting.length === 0) return;
    // Most of the preparing can be done while the workers still run.
    await comparison.prepare?.(await this.checkpoints.readAll(this.partitions));
    const compareAll = async (held: Checkpoint[]): Promise<void> => {
      await comparison.prepare?.(held);
      while (this.waiting.length > 0) {
        const { count, faults } = await comparison.compare(this.waiting.slice(0, KEYS_PER_COMPARISON));
        const mendable = findings.repair ? faults.filter(({ right }) => right !== undefined) : [];
        const parts = [...chunks(mendable, COMMIT, (fault) => [fault, JSON.stringify(fault.right).length])];
        // Even with nothing to write, the guards prove that nobody wrote while we compared.
        for (const { outputs } of parts.length > 0 ? parts : [{ outputs: [] }]) held = await this.commit(held, outputs);
        const differences = faults.map(({ right, ...difference }) => difference);
        findings.add(differences, mendable.length);
        this.waiting = this.waiting.slice(count);
      }
    };
    await this.leases.hold(this.partitions, compareAll, findings.signal);
  }

  private async commit(held: readonly Checkpoint[], faults: readonly Fault[]): Promise<Checkpoint[]> {
    const guards = held.map((checkpoint) => guardOf(checkpoint));
    const updates = faults.flatMap(({ key, right }) => (right ? [{ key, value: right }] : []));
    const deletes = faults.filter(({ right }) => !right).map(({ key }) => key);
    await this.checkpoints.commit(guards, [{ table: this.comparison.table, updates, deletes }]);
    return guards.map(({ value }) => value);
  }
}
