import type { Aggregate } from '../commands/define-aggregate.js';
import type { Duplicates, UniqueRules } from '../commands/unique-rules.js';
import { IndexTableError } from '../errors.js';
import type { Projection } from '../projections/define-projection.js';
import type { Leases } from '../workers/leases.js';
import type { Runtime } from '../workers/runtime.js';
import type { Builder } from './builder.js';
import { Findings, type VerifyReport } from './findings.js';
import { servingGeneration } from './serving.js';
import { verifyIndexes } from './verify-indexes.js';
import { verifyRows } from './verify-rows.js';

export interface VerifyOptions {
  readonly repair?: boolean;
  /** `false` checks only indexes against rows, and reads no events. */
  readonly replay?: boolean;
  readonly signal?: AbortSignal;
}

export class Verifier {
  constructor(
    private readonly runtime: Runtime,
    private readonly leases: Leases,
    private readonly builder: Builder,
    private readonly rules: UniqueRules,
    private readonly aggregates: readonly Aggregate[],
  ) {}

  async verify(
    projection: Projection,
    options: VerifyOptions & { signal: AbortSignal },
    rest = 0,
  ): Promise<VerifyReport> {
    const { runtime, leases } = this;
    const { repair = false, replay = true, signal } = options;
    await runtime.cluster.join();
    const generation = await servingGeneration(runtime, projection);
    const findings = new Findings(repair, signal, rest);
    const duplicates: Duplicates = new Map();

    // Rows first, so that a repair derives entries from mended rows.
    if (replay) await verifyRows(runtime, leases, this.builder, projection, generation, findings);
    await verifyIndexes(runtime, leases, generation, findings);
    if (!(await runtime.catalog.read(projection.name)).generations.some(({ number }) => number === generation.number)) {
      throw new IndexTableError('not-ready', `Projection "${projection.name}" was rebuilt meanwhile: try again`);
    }
    const { categories } = projection;
    for (const aggregate of replay ? this.aggregates : []) {
      if (categories.length === 0 || categories.includes(aggregate.name))
        await this.rules.backfill(aggregate, duplicates, signal);
    }

    const { counts, differences } = findings;
    if (counts.repaired > 0)
      runtime.report({ type: 'repaired', projection: projection.name, differences: counts.repaired });
    const ok = differences.length === 0 && duplicates.size === 0;
    return { projection: projection.name, ok, ...counts, differences, duplicates: [...duplicates.values()] };
  }
}
