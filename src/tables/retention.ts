import { EMPTY, exhaustMap, filter } from 'rxjs';
import { sharedCall } from '../async/shared-call.js';
import type { Clock } from '../cluster/clock.js';
import { CONTROL, type View } from '../cluster/member.js';
import type { Duty, Task } from '../cluster/supervisor.js';
import { CHECKPOINT_KEYS, type Checkpoint } from '../consumers/checkpoints.js';
import type { Projection } from '../projections/define-projection.js';
import type { Outline } from '../projections/fingerprint.js';
import type { Store } from '../store/store.js';
import { TableReader } from '../store/table-reader.js';
import { entriesIn, type Catalog } from './catalog.js';
import {
  derivedOf,
  isFixed,
  numbered,
  withChanged,
  without,
  type CatalogEntry,
  type DerivedRecord,
  type Generation,
} from './generation.js';
import { generationFor } from './generation-choice.js';
import { ownerOfTable } from './generation-tables.js';

const HOUR = 3_600_000;
/** Above `TRUST_MS` plus the time for which a store retries a commit, as a switch reads the clock before it lands. */
const RETIRED_KEPT_MS = 60_000;
/** Another definition's tables go once they have been unused for this long, and others have been used since. */
export const UNUSED_KEPT_MS = 24 * HOUR;
const MARK_USED_MS = HOUR;
/** A builder that was taken for dead may wake and write to tables that were already dropped. */
const ORPHAN_CHECK_MS = 30_000;
/** A closing app drops tables for this long, so that short runs also tidy up, and leaves the rest to a worker. */
const CLOSING_GRACE_MS = 1_000;

/** The generations that neither these definitions nor any running process reads or keeps current. */
export function unusedGenerations(view: View, entry: CatalogEntry, own: readonly Projection[] = []): Generation[] {
  const used = usersOf(view, entry, own).map((user) => generationFor(entry, user));
  return entry.generations.filter((generation) => generation.state === 'serving' && !used.includes(generation));
}

/** Of a generation that some of them use, the derived tables that none of them needs. */
export function unusedTables(
  view: View,
  entry: CatalogEntry,
  generation: Generation,
  own: readonly Projection[] = [],
): DerivedRecord[] {
  const users = usersOf(view, entry, own).filter((user) => generationFor(entry, user) === generation);
  if (users.length === 0 || isFixed(generation)) return [];
  return generation.derived.filter(({ digest }) => !users.some(({ needs }) => needs?.tables.includes(digest)));
}

function usersOf(view: View, entry: CatalogEntry, own: readonly Projection[]): Outline[] {
  return [...own, ...view.alive.flatMap(({ projections }) => projections)].filter(({ name }) => name === entry.name);
}

/** The same entry, if the tables that the definition uses were all marked lately. */
function markedAsUsed(entry: CatalogEntry, projection: Projection, now: number): CatalogEntry {
  const generation = generationFor(entry, projection);
  if (!generation) return entry;
  const isOwn = ({ digest }: DerivedRecord): boolean => projection.needs.tables.includes(digest);
  const records = isFixed(generation) ? [] : derivedOf(generation);
  if ([generation, ...records.filter(isOwn)].every(({ usedAt }) => now - usedAt < MARK_USED_MS)) return entry;
  const derived = records.map((record) => (isOwn(record) ? { ...record, usedAt: now } : record));
  return withChanged(entry, generation.number, { usedAt: now, ...(!isFixed(generation) && { derived }) });
}

/** Drops the generations that nothing needs any more, and keeps those of this app from counting as unused. */
export class Retention implements Duty {
  private orphansCheckedAt = -Infinity;
  private stopsAt = Infinity;

  constructor(
    projections: readonly Projection[],
    private readonly store: Store,
    private readonly clock: Clock,
    private readonly catalog: Catalog,
    private readonly closing: AbortSignal,
  ) {
    closing.addEventListener('abort', () => (this.stopsAt = performance.now() + CLOSING_GRACE_MS));
    for (const projection of projections) {
      const mark = (entry: CatalogEntry): CatalogEntry => markedAsUsed(entry, projection, clock.now());
      // A process that only queries may have no right to write.
      const markUsed = (entry: CatalogEntry): Promise<unknown> | typeof EMPTY =>
        mark(entry) === entry ? EMPTY : catalog.update(entry.name, mark).catch(() => undefined);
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

  /** Drops the tables and checkpoints that the catalog no longer lists. */
  readonly dropOrphans = sharedCall(async (): Promise<void> => {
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
    const listed = new Set(entries.flatMap((entry) => [...catalog.tableNamesIn(entry)]));
    const isOrphan = (projection: string, number: number, isUnlisted = false): boolean => {
      const entry = entries.find(({ name }) => name === projection);
      return !!entry && number <= entry.lastNumber && (isUnlisted || !numbered(entry, number));
    };

    const deletes = checkpoints
      .filter(({ value }) => isOrphan(value.projection, value.generation))
      .map(({ key }) => key);
    if (deletes.length > 0) await store.commit({ writes: [{ table: CONTROL, deletes }] });
    for (const [table, owner] of owners) {
      if (!owner || !isOrphan(owner.projection, owner.number, owner.mayGoAlone && !listed.has(table))) continue;
      if (performance.now() > this.stopsAt) this.closing.throwIfAborted();
      await store.dropTable(table);
    }
    this.orphansCheckedAt = performance.now();
  });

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
