import { LRUCache } from 'lru-cache';
import { Subject } from 'rxjs';
import { msSince, thisMoment, type Moment } from '../async/moment.js';
import { CONTROL, valuesIn, type View } from '../cluster/member.js';
import type { Membership } from '../cluster/membership.js';
import { Overtaken, untilNotOvertaken } from '../consumers/failure.js';
import { IndexTableError } from '../errors.js';
import { encodeKey } from '../keys/key-codec.js';
import { under } from '../keys/key-range.js';
import type { Projection } from '../projections/define-projection.js';
import type { Outline } from '../projections/fingerprint.js';
import type { Guard, Store } from '../store/store.js';
import { sharedReader, type TableReader } from '../store/table-reader.js';
import { builtFor, nameOf, numbered, withChanged, type CatalogEntry, type Generation } from './generation.js';
import { generationFor } from './generation-choice.js';
import { GenerationTables } from './generation-tables.js';

const CATALOG_KEYS = under('catalog');
/** `recent` reads the catalog again in the background after this long. */
const REFRESH_MS = 1_000;

/**
 * A query starts on no older reading of the catalog than this. A dropped table reads as empty, so a query that ends
 * later than this checks that its generation remains.
 */
export const TRUST_MS = 5_000;

export interface CachedEntry {
  readonly entry: CatalogEntry;
  /** The entry was current at this time or later. */
  readonly at: Moment;
}

export function entryIn({ control }: View, name: string): CatalogEntry | undefined {
  return control.get(encodeKey('catalog', name)) as CatalogEntry | undefined;
}

export function entriesIn(view: View): CatalogEntry[] {
  return valuesIn(view, CATALOG_KEYS);
}

/** The generation that a definition reads and keeps current, as far as the view shows. */
export function generationIn(view: View, definition: Outline & { readonly name: string }): Generation | undefined {
  const entry = entryIn(view, definition.name);
  return entry && generationFor(entry, definition);
}

/** Which generations each projection has, and which of them serve. */
export class Catalog {
  private readonly seen = new Subject<CatalogEntry>();
  /** Emits each entry that this process reads or writes. */
  readonly entries = this.seen.asObservable();
  private readonly reader: TableReader<CatalogEntry>;
  private readonly cache = new Map<string, CachedEntry>();
  private readonly refreshing = new Set<string>();
  private readonly tables = new LRUCache<string, GenerationTables>({ max: 1_024 });

  constructor(
    private readonly projections: readonly Projection[],
    private readonly store: Store,
    membership: Pick<Membership, 'views'>,
  ) {
    this.reader = sharedReader(store, CONTROL);
    membership.views.subscribe((view) => entriesIn(view).forEach((entry) => this.see(entry, view.at)));
  }

  /** The newest that this process has seen, however long ago. */
  lastSeen(name: string): CachedEntry | undefined {
    return this.cache.get(name);
  }

  /** The cached entry, if it is fresh enough for a query to rely on. */
  recent(name: string): CatalogEntry | undefined {
    const cached = this.cache.get(name);
    const age = cached ? msSince(cached.at) : Infinity;
    if (age > TRUST_MS) return undefined;
    if (age > REFRESH_MS && !this.refreshing.has(name)) {
      this.refreshing.add(name);
      // If this fails, so will the read that a later query must wait for.
      void Promise.allSettled([this.read(name)]).then(() => this.refreshing.delete(name));
    }
    return cached?.entry;
  }

  async read(name: string): Promise<CatalogEntry> {
    const at = thisMoment();
    const stored = await this.reader.get(encodeKey('catalog', name));
    return this.see(stored ?? { name, version: 0, lastNumber: 0, paused: false, generations: [], failures: [] }, at);
  }

  async serving(projection: Projection): Promise<Generation> {
    const generation = generationFor(await this.read(projection.name), projection);
    if (generation) return generation;
    const message = `Projection "${projection.name}" is not built yet: run a worker, or rebuild it`;
    throw new IndexTableError('not-ready', message);
  }

  /** Whether none of its tables can have been dropped. */
  async stillHas(generation: Generation): Promise<boolean> {
    const entry = await this.read(generation.projection);
    const listed = this.tableNamesIn(entry);
    return !!numbered(entry, generation.number) && this.tablesOf(generation).all.every(({ name }) => listed.has(name));
  }

  tableNamesIn({ generations }: CatalogEntry): Set<string> {
    return new Set(generations.flatMap((generation) => this.tablesOf(generation).all.map(({ name }) => name)));
  }

  /** Applies `change` to the current entry, again after a race or a lost reply. It returns its argument to do nothing. */
  update(name: string, change: (entry: CatalogEntry) => CatalogEntry): Promise<CatalogEntry> {
    return untilNotOvertaken(async () => {
      const current = await this.read(name);
      const changed = change(current);
      return changed === current ? current : this.replace(current, changed);
    });
  }

  async change({ projection, number }: Generation, changes: Partial<Generation>): Promise<void> {
    await this.update(projection, (entry) => withChanged(entry, number, changes));
  }

  /** Throws `Overtaken` if the entry or one of the other guards has moved on. */
  async replace(current: CatalogEntry, changed: CatalogEntry, others: readonly Guard[] = []): Promise<CatalogEntry> {
    const [at, value] = [thisMoment(), { ...changed, version: current.version + 1 }];
    const key = encodeKey('catalog', current.name);
    const guard: Guard = { table: CONTROL, key, expected: current.version || 'absent', value };
    if ((await this.store.commit({ guards: [guard, ...others] })) === 'conflict') throw new Overtaken();
    this.see(value, at);
    return value;
  }

  /** The same readers for every caller, so that their lookups share round trips. */
  tablesOf(generation: Generation): GenerationTables {
    const name = `${nameOf(generation)}.${generation.edition ?? 0}`;
    const known = this.tables.get(name);
    if (known) return known;
    const { rowsFingerprint } = builtFor(generation);
    const { computed = [] } = this.projections.find((each) => each.rowsFingerprint === rowsFingerprint) ?? {};
    const tables = new GenerationTables(this.store, generation, computed);
    this.tables.set(name, tables);
    return tables;
  }

  private see(entry: CatalogEntry, at: Moment): CatalogEntry {
    const known = this.cache.get(entry.name);
    if (known && known.entry.version > entry.version) return known.entry;
    this.cache.set(entry.name, { entry, at });
    this.seen.next(entry);
    return entry;
  }
}
