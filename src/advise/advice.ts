import type { Entry } from '../projections/indexes/index-table.js';

export interface AdviseOptions {
  /** One of the projection's indexes. With neither this nor `field`, all of them. */
  readonly index?: string;
  /** The key of an index that does not exist yet: a path or computed field, or several for a composite key. */
  readonly field?: string | readonly string[];
  readonly signal?: AbortSignal;
}

export interface Advice {
  readonly projection: string;
  readonly rows: number;
  /** The fact table, as JSON. */
  readonly bytes: number;
  /** Reading every row, as a lookup without an index would. */
  readonly scanMs: number;
  /** The events behind the figures on writes: all of the projection's, or those of an even sample of its rows. */
  readonly events: { readonly count: number; readonly sampled: boolean };
  readonly indexes: readonly IndexAdvice[];
}

export interface IndexAdvice extends IndexMeasures {
  readonly verdict: 'good' | 'flagged' | 'too-little-data';
  readonly flags: readonly AdviceFlag[];
  /** Whether a secondary index of MongoDB's own could serve the same lookups. */
  readonly native: { readonly wouldDo: boolean; readonly reason: string };
}

export interface AdviceFlag {
  readonly kind: 'few-values' | 'skewed' | 'volatile';
  readonly reason: string;
}

export interface IndexMeasures {
  /** `null` for a candidate. */
  readonly index: string | null;
  readonly key: readonly string[];
  readonly strategy: Strategy;
  readonly entries: number;
  readonly distribution: KeyDistribution;
  /** The share of events that move a row to another key, or to another place in the sort. */
  readonly moveShare: number;
  /** What it costs in each strategy. Bytes are JSON; a write inserts, changes or deletes one entry. */
  readonly strategies: Readonly<Record<Strategy, { readonly bytes: number; readonly writesPerEvent: number }>>;
  /** Reading every row under a key of about the mean size. `null` without entries. */
  readonly lookup: { readonly rows: number; readonly ms: number; readonly estimated: boolean } | null;
}

/** What an entry copies: nothing, the declared fields (or else just those of the key and sort), or the whole row. */
export type Strategy = 'keys' | 'fields' | 'all';

export interface KeyDistribution {
  readonly distinct: number;
  /** The twenty keys with the most entries, each with its share of all entries. Long text is cut short. */
  readonly commonest: readonly { readonly key: Entry['key']; readonly count: number; readonly share: number }[];
  /** How many keys have 1 entry, 2 to 3, 4 to 7, and so on. */
  readonly histogram: readonly { readonly least: number; readonly most: number; readonly keys: number }[];
  /** False beyond 50,000 distinct keys: their numbers are then estimates, and the counts lower bounds. */
  readonly exact: boolean;
}
