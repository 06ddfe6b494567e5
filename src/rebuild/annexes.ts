import type { Clock } from '../cluster/clock.js';
import type { Checkpoint, Checkpoints } from '../consumers/checkpoints.js';
import { replacedMeanwhile, type Leases } from '../consumers/leases.js';
import { BEGINNING } from '../log/event-log.js';
import type { Store } from '../store/store.js';
import type { Catalog } from '../tables/catalog.js';
import {
  derivedOf,
  hasTable,
  numbered,
  partitionsOf,
  without,
  withoutFailureOf,
  type CatalogEntry,
  type DerivedRecord,
  type Generation,
} from '../tables/generation.js';
import type { Refits } from '../tables/refits.js';
import { AnnexFill } from './annex-fill.js';
import { cancelled, type Build } from './builds.js';
import { untilShort } from './switch-over.js';

/** Builds derived tables from the rows of a generation that serves, with no need of the log. */
export class Annexes {
  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
    private readonly catalog: Catalog,
    private readonly checkpoints: Checkpoints,
    private readonly leases: Leases,
    private readonly refits: Refits,
  ) {}

  /** The tables are then current up to the last `catchUp` of what it gives. */
  async fill(build: Build, pace?: () => Promise<void>): Promise<AnnexFill> {
    const { generation: annex, projection, signal } = build;
    const tables = this.catalog.tablesOf(annex);
    await this.store.createTables(tables.all);
    await this.checkpoints.create(partitionsOf(annex).slice(0, 1), BEGINNING, projection.digest());
    // Whoever writes after this has taken a lease or seen one taken, and has then found the annex in the catalog.
    const start = await this.leases.hold(partitionsOf(await this.baseOf(annex)), (held) => held, signal);
    const fill = new AnnexFill(build, tables, start, this.store, this.checkpoints);
    await fill.scan(pace);
    return fill;
  }

  /** Fills the annex, and makes its tables part of the generation. */
  async add(build: Build): Promise<void> {
    const { generation: annex, signal } = build;
    build.advance({ phase: 'writing' });
    const fill = await this.fill(build);
    build.advance({ phase: 'catching-up' });
    await untilShort(() => fill.catchUp());
    const attach = (entry: CatalogEntry, base: Generation): [CatalogEntry, DerivedRecord[]] => {
      // Writers stop keeping the journal of an annex that they no longer find.
      if (!numbered(entry, annex.number)) throw cancelled(annex.projection);
      const added = derivedOf(annex).filter(({ digest }) => !hasTable(base, digest));
      const rest = without(withoutFailureOf(entry, annex), ({ number }) => number === annex.number);
      return [rest, [...derivedOf(base), ...added.map((record) => ({ ...record, usedAt: this.clock.now() }))]];
    };
    const base = await this.baseOf(annex);
    const finish = async (held: readonly Checkpoint[]): Promise<void> => {
      await fill.catchUp();
      await this.refits.commit(base, held, attach);
    };
    await this.leases.hold(partitionsOf(base), finish, signal);
  }

  private async baseOf({ projection, base }: Generation): Promise<Generation> {
    const generation = numbered(await this.catalog.read(projection), base);
    if (generation?.state !== 'serving') throw replacedMeanwhile(projection);
    return generation;
  }
}
