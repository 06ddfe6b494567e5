import { EMPTY, exhaustMap, filter } from 'rxjs';
import type { Clock } from '../cluster/clock.js';
import { CONTROL, type View } from '../cluster/member.js';
import type { Duty, Task } from '../cluster/supervisor.js';
import { CHECKPOINT_KEYS, type Checkpoint } from '../consumers/checkpoints.js';
import type { Projection } from '../projections/define-projection.js';
import type { Store } from '../store/store.js';
import { TableReader } from '../store/table-reader.js';
import { entriesIn, type Catalog } from './catalog.js';
import { generationFor, without, type CatalogEntry, type Generation } from './generation.js';
import { ownerOfTable } from './generation-tables.js';

const HOUR = 3_600_000;
/** Above `TRUST_MS` plus the time for which a store retries a commit, as a switch reads the clock before it lands. */
const RETIRED_KEPT_MS = 60_000;
/** Another definition's generation goes once it has been unused for this long, and another has been used since. */
const UNUSED_KEPT_MS = 24 * HOUR;
const MARK_USED_MS = HOUR;
/** A builder that was taken for dead may wake and write to tables that were already dropped. */
const ORPHAN_CHECK_MS = 30_000;

/** The generations that neither these definitions nor any running process reads or keeps current. */
export function unusedGenerations(view: View, entry: CatalogEntry, own: readonly Projection[] = []): Generation[] {
  const users = [...own, ...view.alive.flatMap(({ projections }) => projections)];
  const used = users.filter(({ name }) => name === entry.name).map((user) => generationFor(entry, user));
  return entry.generations.filter((generation) => generation.state === 'serving' && !used.includes(generation));
}

/** Drops the generations that nothing needs any more, and keeps those of this app from counting as unused. */
export class Retention implements Duty {
  private orphansCheckedAt = -Infinity;

  constructor(
    projections: readonly Projection[],
    private readonly store: Store,
    private readonly clock: Clock,
    private readonly catalog: Catalog,
  ) {
    for (const projection of projections) {
      const markUsed = (entry: CatalogEntry): Promise<void> | typeof EMPTY => {
        const generation = generationFor(entry, projection);
        if (!generation || clock.now() - generation.usedAt < MARK_USED_MS) return EMPTY;
        // A process that only queries may have no right to write.
        return catalog.change(generation, { usedAt: clock.now() }).catch(() => undefined);
      };
      const own = catalog.entries.pipe(filter(({ name }) => name === projection.name));
      own.pipe(exhaustMap(markUsed)).subscribe();
    }
  }

  tasksFor(view: View): Task[] {
    const run = async (): Promise<void> => {
      await this.remove(view, (generation, entry) => this.isExpired(view, entry, generation));
      if (performance.now() > this.orphansCheckedAt + ORPHAN_CHECK_MS) await this.dropOrphans();
    };
    return [{ name: 'sweeping', run }];
  }

  /** Takes generations out of the catalog first, so that no reader trusts a table that is being dropped. */
  async remove(view: View, isDue: (generation: Generation, entry: CatalogEntry) => boolean): Promise<void> {
    for (const seen of entriesIn(view)) {
      // A generation that is newer than the view may belong to a process that the view does not show.
      const due = new Set(seen.generations.filter((each) => isDue(each, seen)).map(({ number }) => number));
      if (due.size === 0) continue;
      await this.catalog.update(seen.name, (now) => without(now, (each) => due.has(each.number) && isDue(each, now)));
      await this.dropOrphans();
    }
  }

  /** Drops the tables and checkpoints of generations that the catalog no longer lists. */
  async dropOrphans(): Promise<void> {
    const { store, catalog } = this;
    // Listed before the catalog is read, as a generation is registered before anything of it is made.
    const [tables, checkpoints] = await Promise.all([
      store.listTables(),
      new TableReader<Checkpoint>(store, CONTROL).all(CHECKPOINT_KEYS),
    ]);
    const owners = new Map(tables.map((table) => [table, ownerOfTable(table)]));
    const names = [...owners.values(), ...checkpoints.map(({ value }) => value)].flatMap(
      (each) => each?.projection ?? [],
    );
    const entries = await Promise.all([...new Set(names)].map((name) => catalog.read(name)));
    const isOrphan = (projection: string, number: number): boolean => {
      const { lastNumber = 0, generations = [] } = entries.find(({ name }) => name === projection) ?? {};
      return number <= lastNumber && !generations.some((each) => each.number === number);
    };

    const deletes = checkpoints
      .filter(({ value }) => isOrphan(value.projection, value.generation))
      .map(({ key }) => key);
    if (deletes.length > 0) await store.commit({ writes: [{ table: CONTROL, deletes }] });
    for (const [table, owner] of owners) {
      if (owner && isOrphan(owner.projection, owner.number)) await store.dropTable(table);
    }
    this.orphansCheckedAt = performance.now();
  }

  private isExpired(view: View, entry: CatalogEntry, generation: Generation): boolean {
    if (generation.state === 'retired') return this.clock.now() - generation.since > RETIRED_KEPT_MS;
    const isUsedLater = ({ state, usedAt, number }: Generation): boolean =>
      state === 'serving' && (usedAt - generation.usedAt || number - generation.number) > 0;
    return (
      this.clock.now() - generation.usedAt > UNUSED_KEPT_MS &&
      entry.generations.some(isUsedLater) &&
      unusedGenerations(view, entry).includes(generation)
    );
  }
}
