import { LRUCache } from 'lru-cache';
import pRetry from 'p-retry';
import { thisMoment, type Moment } from '../async/moment.js';
import { hasCode, IndexTableError } from '../errors.js';
import { encodeKey } from '../keys/key-codec.js';
import { under } from '../keys/key-range.js';
import type { Projection } from '../projections/define-projection.js';
import type { Guard, Store } from '../store/store.js';
import { TableReader } from '../store/table-reader.js';
import { generationFor, nameOf, withChanged, type CatalogEntry, type Generation } from './generation.js';
import { GenerationTables } from './generation-tables.js';
import { MARK_USED_MS } from './lifetimes.js';
import { CONTROL } from './shared-tables.js';

export const CATALOG_KEYS = under('catalog');

export interface Sighting {
  readonly entry: CatalogEntry;
  /** The entry was current at this time or later. */
  readonly at: Moment;
}

const UPDATE_RETRIES = { retries: 20, minTimeout: 2, maxTimeout: 500, randomize: true };

/** Which generations each projection has, and which of them serve. */
export class Catalog {
  private readonly reader: TableReader<CatalogEntry>;
  private readonly sightings = new Map<string, Sighting>();
  private readonly tables = new LRUCache<string, GenerationTables>({ max: 1_024 });

  constructor(private readonly store: Store) {
    this.reader = new TableReader(store, CONTROL);
  }

  /** The newest that this process has seen, with no round trip. */
  lastSeen(name: string): Sighting | undefined {
    return this.sightings.get(name);
  }

  async read(name: string): Promise<CatalogEntry> {
    const at = thisMoment();
    const stored = await this.reader.get(encodeKey('catalog', name));
    return this.see(stored ?? { name, version: 0, lastNumber: 0, paused: false, generations: [], failures: [] }, at);
  }

  see(entry: CatalogEntry, at: Moment): CatalogEntry {
    const known = this.sightings.get(entry.name);
    if (known && known.entry.version > entry.version) return known.entry;
    this.sightings.set(entry.name, { entry, at });
    return entry;
  }

  /** Applies `change` to the current entry, again after a race or a lost reply. It returns its argument to do nothing. */
  update(name: string, change: (entry: CatalogEntry) => CatalogEntry): Promise<CatalogEntry> {
    const attempt = async (): Promise<CatalogEntry> => {
      const current = await this.read(name);
      const changed = change(current);
      const written = changed === current ? current : await this.replace(current, changed);
      if (!written) throw new IndexTableError('overloaded', `Other processes kept changing projection "${name}"`);
      return written;
    };
    return pRetry(attempt, {
      ...UPDATE_RETRIES,
      shouldRetry: ({ error }) => hasCode(error, 'overloaded', 'outcome-unknown'),
    });
  }

  /** Nothing, if the entry or one of the other guards has moved on. */
  async replace(
    current: CatalogEntry,
    changed: CatalogEntry,
    others: readonly Guard[] = [],
  ): Promise<CatalogEntry | undefined> {
    const at = thisMoment();
    const value = { ...changed, version: current.version + 1 };
    const guard = {
      table: CONTROL,
      key: encodeKey('catalog', current.name),
      expected: current.version || 'absent',
      value,
    } as const;
    if ((await this.store.commit({ guards: [guard, ...others] })) === 'conflict') return undefined;
    this.see(value, at);
    return value;
  }

  /** Keeps a definition's generation from being swept as unused. */
  async markUsed(projection: Projection, now: number): Promise<void> {
    const mark = (entry: CatalogEntry): CatalogEntry => {
      const generation = generationFor(entry, projection);
      const isDue = generation && now - generation.usedAt > MARK_USED_MS;
      return isDue ? withChanged(entry, generation.number, { usedAt: now }) : entry;
    };
    const seen = this.lastSeen(projection.name)?.entry;
    if (seen && mark(seen) !== seen) await this.update(projection.name, mark);
  }

  /** The same readers for every caller, so that their lookups share round trips. */
  tablesOf(generation: Generation): GenerationTables {
    const name = nameOf(generation);
    let tables = this.tables.get(name);
    if (!tables) this.tables.set(name, (tables = new GenerationTables(this.store, generation)));
    return tables;
  }
}
