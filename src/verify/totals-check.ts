import type { Checkpoints } from '../consumers/checkpoints.js';
import type { Leases } from '../consumers/leases.js';
import type { Projection } from '../projections/define-projection.js';
import type { Annexes } from '../rebuild/annexes.js';
import { cancelled, type Builds } from '../rebuild/builds.js';
import type { Catalog } from '../tables/catalog.js';
import { partitionsOf, type Generation } from '../tables/generation.js';
import type { StoredDerived } from '../tables/generation-tables.js';
import type { Fields } from '../values/plain-data.js';
import { compareWithCopy, lookForDifferences, type Copied } from './copy-check.js';
import { nameInReport, type Findings } from './findings.js';
import { SecondLook } from './second-look.js';

/**
 * Checks tables whose items gather from many rows. No one row can vouch for such an item, so a copy is filled from the
 * rows, and follows their changes until the two are compared.
 */
export class TotalsCheck {
  constructor(
    private readonly catalog: Catalog,
    private readonly checkpoints: Checkpoints,
    private readonly leases: Leases,
    private readonly builds: Builds,
    private readonly annexes: Annexes,
  ) {}

  async run(
    projection: Projection,
    base: Generation,
    tables: readonly StoredDerived[],
    findings: Findings,
  ): Promise<void> {
    // A changed table is kept beside its earlier form, and within one annex their copies would have the same name.
    for (let left = tables; left.length > 0;) {
      const some = [...new Map(left.map((stored) => [stored.derived.name, stored])).values()];
      await this.check(projection, base, some, findings);
      left = left.filter((stored) => !some.includes(stored));
    }
  }

  private async check(
    projection: Projection,
    base: Generation,
    tables: readonly StoredDerived[],
    findings: Findings,
  ): Promise<void> {
    const plan = { base, derived: tables.map(({ record }) => record) };
    await this.builds.withScratch(projection, plan, findings.signal, async (scratch) => {
      const pace = findings.startPace(scratch.signal);
      const fill = await this.annexes.fill(scratch, pace);
      await fill.catchUp();
      for (const { record, reader } of tables) {
        const copy = (this.catalog.tablesOf(scratch.generation).find(record.digest) as StoredDerived).reader;
        const copied: Copied<Fields> = { name: nameInReport(record), live: reader, copy, idOf: () => '' };
        const look = new SecondLook(this.checkpoints, this.leases, partitionsOf(base), findings, {
          table: reader.table,
          prepare: () => fill.catchUp(),
          compare: async (places) => {
            const compared = await compareWithCopy(copied, places);
            // A copy that is no longer listed has missed changes, or reads as empty.
            if (!(await this.catalog.stillHas(scratch.generation))) throw cancelled(projection.name);
            return compared;
          },
        });
        findings.counts.entries += await lookForDifferences(copied, look, pace);
      }
    });
  }
}
