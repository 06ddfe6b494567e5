import { msSince, type Moment } from '../async/moment.js';
import { isSameData } from '../data/plain-data.js';
import type { Catalog } from '../generations/catalog.js';
import { generationFor, type CatalogEntry, type Generation } from '../generations/generation.js';
import { REFRESH_MS, TRUST_MS } from '../generations/lifetimes.js';
import type { Projection } from '../projections/define-projection.js';
import type { IndexLayout } from '../projections/index-definition.js';

/** What a query reads: an index, one row, or neither for the whole fact table. */
export interface Need {
  readonly index?: IndexLayout;
  readonly id?: string;
}

/** Which generation serves a projection's queries, without a round trip for each of them. */
export class Pointer {
  private isRefreshing = false;

  constructor(
    private readonly catalog: Catalog,
    private readonly projection: Projection,
  ) {}

  /** When the catalog was last read. */
  get readAt(): Moment | undefined {
    return this.catalog.lastSeen(this.projection.name)?.at;
  }

  /** Nothing, unless a recent look at the catalog shows one. */
  trusted(need: Need): Generation | undefined {
    const sighting = this.catalog.lastSeen(this.projection.name);
    const age = sighting ? msSince(sighting.at) : Infinity;
    if (!sighting || age > TRUST_MS) return undefined;
    if (age > REFRESH_MS && !this.isRefreshing) {
      this.isRefreshing = true;
      // If this fails, so will the read that a later query must wait for.
      void this.refresh()
        .catch(() => undefined)
        .finally(() => (this.isRefreshing = false));
    }
    return this.choose(sighting.entry, need);
  }

  async refresh(): Promise<CatalogEntry> {
    const entry = await this.catalog.read(this.projection.name);
    // A reader may have no right to write.
    this.catalog.markUsed(this.projection, Date.now()).catch(() => undefined);
    return entry;
  }

  /** Until its own generation is ready, a definition reads the rows and unchanged indexes of an older one. */
  choose(entry: CatalogEntry, { index }: Need): Generation | undefined {
    const generation = generationFor(entry, this.projection);
    if (!index || generation?.fingerprint === this.projection.fingerprint) return generation;
    return generation?.indexes.some((stored) => isSameData(stored, index)) ? generation : undefined;
  }
}
