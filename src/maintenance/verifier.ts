import type { Aggregate } from '../commands/define-aggregate.js';
import type { UniqueRules } from '../commands/unique-rules.js';
import { IndexTableError } from '../errors.js';
import { withChanged, type CatalogEntry, type Generation } from '../generations/generation.js';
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

/** Background checks rest this long for each millisecond of work. */
export const BACKGROUND_REST = 4;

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

    // Rows first, so that a repair derives entries from mended rows.
    if (replay) await verifyRows(runtime, leases, this.builder, projection, generation, findings);
    await verifyIndexes(runtime, leases, generation, findings);
    await this.confirm(generation);
    const { categories } = projection;
    const { duplicates } = await this.rules.collect(async () => {
      for (const aggregate of replay ? this.aggregates : []) {
        if (categories.length === 0 || categories.includes(aggregate.name)) await this.rules.rescan(aggregate, signal);
      }
    });

    const { counts, differences } = findings;
    if (counts.repaired > 0)
      runtime.report({ type: 'repaired', projection: projection.name, differences: counts.repaired });
    const isAllRight = counts.missing + counts.extra + counts.different === counts.repaired;
    if (repair && isAllRight)
      await runtime.catalog.update(projection.name, (entry) => mended(entry, generation, replay));
    const ok = differences.length === 0 && duplicates.length === 0;
    return { projection: projection.name, ok, ...counts, differences, duplicates };
  }

  /** Compares the rows with a replay, in the background's own time, and changes none. */
  async countDifferingRows(projection: Projection, signal: AbortSignal): Promise<number> {
    const generation = await servingGeneration(this.runtime, projection);
    const findings = new Findings(false, signal, BACKGROUND_REST);
    await verifyRows(this.runtime, this.leases, this.builder, projection, generation, findings);
    await this.confirm(generation);
    return findings.counts.missing + findings.counts.extra + findings.counts.different;
  }

  /** Tables that were dropped meanwhile have read as empty. */
  private async confirm({ projection, number }: Generation): Promise<void> {
    if ((await this.runtime.catalog.read(projection)).generations.some((each) => each.number === number)) return;
    throw new IndexTableError('not-ready', `Projection "${projection}" was rebuilt meanwhile: try again`);
  }
}

/** Takes back what background checks have said of a generation, as far as a repair has put it right. */
export function mended(entry: CatalogEntry, { number }: Generation, coversRows: boolean): CatalogEntry {
  const { handlerCheck, repairFailure } = entry.generations.find((each) => each.number === number) ?? {};
  if (repairFailure) entry = withChanged(entry, number, { repairFailure: null });
  const isCleared = coversRows && handlerCheck?.problem;
  return isCleared ? withChanged(entry, number, { handlerCheck: { ...handlerCheck, problem: null } }) : entry;
}
