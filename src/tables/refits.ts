import { workersAmong } from '../cluster/assignment.js';
import type { Clock } from '../cluster/clock.js';
import type { Identity, View } from '../cluster/member.js';
import type { Duty, Task } from '../cluster/supervisor.js';
import { checkpointIn, guardOf, type Checkpoint } from '../consumers/checkpoints.js';
import { replacedMeanwhile, type Leases } from '../consumers/leases.js';
import { hasCode } from '../errors.js';
import type { Projection } from '../projections/define-projection.js';
import { entryIn, type Catalog } from './catalog.js';
import {
  derivedOf,
  numbered,
  partitionsOf,
  withChanged,
  type CatalogEntry,
  type DerivedRecord,
  type Generation,
} from './generation.js';
import { canKeep, generationFor, hasCodeFor } from './generation-choice.js';
import { keepersOf } from './projection-workers.js';
import { UNUSED_KEPT_MS, unusedTables } from './retention.js';

/** Changes which tables derive from a serving generation's rows, and removes those that can or need not be kept. */
export class Refits implements Duty {
  constructor(
    private readonly projections: readonly Projection[],
    private readonly identity: Identity,
    private readonly clock: Clock,
    private readonly catalog: Catalog,
    private readonly leases: Leases,
  ) {}

  tasksFor(view: View): Task[] {
    return this.projections.flatMap((projection): Task[] => {
      const entry = entryIn(view, projection.name);
      const generation = entry && generationFor(entry, projection);
      const due = generation ? this.dueIn(view, entry, generation, projection) : [];
      if (!generation || due.length === 0) return [];
      const run = (signal: AbortSignal): Promise<void> =>
        this.remove(generation, due, signal).catch((error: unknown) => {
          if (!hasCode(error, 'not-ready')) throw error;
        });
      return [{ name: `removing unused tables of ${projection.name}`, run }];
    });
  }

  /** The tables go to a retired annex, so that a reader which has not yet heard of this still finds them. */
  async remove(generation: Generation, tables: readonly DerivedRecord[], signal: AbortSignal): Promise<void> {
    const isDue = ({ digest, annex }: DerivedRecord): boolean =>
      tables.some((each) => each.digest === digest && each.annex === annex);
    const retire = (entry: CatalogEntry, base: Generation): [CatalogEntry, DerivedRecord[]] => {
      const [number, derived] = [entry.lastNumber + 1, derivedOf(base).filter(isDue)];
      const annex: Generation = {
        ...base,
        number,
        base: base.number,
        state: 'retired',
        since: this.clock.now(),
        derived,
      };
      const generations = derived.length > 0 ? [...entry.generations, annex] : entry.generations;
      return [{ ...entry, lastNumber: number, generations }, derivedOf(base).filter((each) => !isDue(each))];
    };
    await this.leases.hold(partitionsOf(generation), (held) => this.commit(generation, held, retire), signal);
  }

  /**
   * One commit gives the generation the tables that `change` names, and raises the epoch of each held checkpoint.
   * So whoever writes next has opened the generation anew, and keeps exactly those.
   */
  async commit(
    { projection, number }: Generation,
    held: readonly Checkpoint[],
    change: (entry: CatalogEntry, base: Generation) => [CatalogEntry, readonly DerivedRecord[]],
  ): Promise<void> {
    const current = await this.catalog.read(projection);
    const base = numbered(current, number);
    if (base?.state !== 'serving') throw replacedMeanwhile(projection);
    const [[entry, derived], edition] = [change(current, base), (base.edition ?? 0) + 1];
    const guards = held.map((checkpoint) =>
      guardOf(checkpoint, { edition, epoch: checkpoint.epoch + 1, owner: null, halted: null, failedIn: [] }),
    );
    await this.catalog.replace(current, withChanged(entry, number, { derived, edition }), guards);
  }

  private dueIn(view: View, entry: CatalogEntry, generation: Generation, projection: Projection): DerivedRecord[] {
    // A row may not fit a table that nothing uses any more, and must not halt, park or be refused for that.
    const unused = unusedTables(view, entry, generation, [projection]);
    if (this.catalog.tablesOf(generation).hasMetMisfit) return unused;
    if (this.identity.role === 'none' && !this.identity.isOnDemand) return [];
    if (!canKeep(projection, generation)) {
      const hasKeeper = workersAmong(view, keepersOf(entry, generation)).length > 0;
      return hasKeeper ? [] : derivedOf(generation).filter((record) => !hasCodeFor(projection, record));
    }
    const isHalted = partitionsOf(generation).some((partition) => checkpointIn(view, partition)?.halted);
    return unused.filter(({ usedAt }) => isHalted || this.clock.now() - usedAt > UNUSED_KEPT_MS);
  }
}
