import type { PastCheck } from '../async/recheck.js';
import { partitionOf, type Partition } from '../consumers/checkpoints.js';
import type { Failure } from '../consumers/failure.js';
import { derivedLayoutOf, type DerivedLayout } from '../projections/derived-layout.js';
import type { Fingerprints } from '../projections/fingerprint.js';
import type { IndexLayout } from '../projections/indexes/index-definition.js';

/** A derived table as the catalog lists it. */
export type DerivedRecord = DerivedLayout & {
  readonly usedAt: number;
  /** The number of the annex that filled it, if it was added to a generation that already served. */
  readonly annex?: number;
};

/** The definition that it was built for, and the tables that derive from its rows today. */
type Contents = { readonly definition: Fingerprints; readonly derived: readonly DerivedRecord[] };

/** As 0.1.0 lists them. Its workers would not keep an added table, so such a generation never gets one. */
type FixedContents = Fingerprints & { readonly indexes: readonly IndexLayout[] };

/**
 * One complete physical copy of a projection or, with `base`, an **annex**: some derived tables of that generation
 * which do not serve, as they are being filled, are a copy to compare with, or were removed.
 */
export type Generation = (Contents | FixedContents) & {
  readonly projection: string;
  /** Never reused within the projection. */
  readonly number: number;
  readonly base?: number;
  /** Rises whenever a derived table is added or removed, in the same commit as that of its checkpoints. */
  readonly edition?: number;
  readonly partitions: number;
  /** A `scratch` generation is a replay for `verify` to compare with, and never serves. */
  readonly state: 'building' | 'scratch' | 'serving' | 'retired';
  /** The process that builds or built it, and its own name for that job. */
  readonly builder: string;
  readonly job: string;
  /** By the store's clock: when it entered its state, was last in use, and was last checked by the repair job. */
  readonly since: number;
  readonly usedAt: number;
  readonly checkedAt: number;
  /** Its tables have nothing that the log's erasures and redactions up to this revision took away. */
  readonly amended?: number;
  /** The types in the log that it handles. */
  readonly types?: readonly string[];
  /** The last comparison of its rows with a replay, and the `codeSince` of each checkpoint at the time. */
  readonly handlerCheck?: PastCheck & { readonly writers: string; readonly problem: string | null };
  /** Why the repair job last failed, until it next succeeds. */
  readonly repairFailure?: string | null;
};

/** For a `handlerCheck` that must be made again: no checkpoints have these `writers`. */
export const UNCHECKED = { writers: '?', problem: null };

/** A projection's generations. They are one stored value, so that every change to them is atomic. */
export type CatalogEntry = {
  readonly name: string;
  readonly version: number;
  readonly lastNumber: number;
  readonly paused: boolean;
  readonly generations: readonly Generation[];
  /** Builds that failed for a reason that another try would not cure. */
  readonly failures: readonly (Failure & { readonly fingerprint: string; readonly failedIn?: readonly string[] })[];
  /** Why the last build failed, if that halts nothing. It stays until the next one begins. */
  readonly rebuildFailure?: (Failure & { readonly fingerprint: string }) | null;
};

export function nameOf({ projection, number }: Pick<Generation, 'projection' | 'number'>): string {
  return `${projection}.g${number}`;
}

export function partitionsOf({ projection, number, partitions }: Generation): Partition[] {
  return Array.from({ length: partitions }, (_, index) => partitionOf(projection, number, index));
}

export function numbered({ generations }: CatalogEntry, number: number | undefined): Generation | undefined {
  return generations.find((generation) => generation.number === number);
}

export function isFixed(generation: Generation): generation is Generation & FixedContents {
  return !('derived' in generation);
}

export function builtFor(generation: Generation): Fingerprints {
  return isFixed(generation) ? generation : generation.definition;
}

/** Every query asks for them, and each has a hash. */
const fixedRecords = new WeakMap<Generation, readonly DerivedRecord[]>();

export function derivedOf(generation: Generation): readonly DerivedRecord[] {
  if (!isFixed(generation)) return generation.derived;
  const { indexes, usedAt } = generation;
  const records =
    fixedRecords.get(generation) ??
    indexes.map((layout) => ({ ...derivedLayoutOf({ kind: 'index', layout }), usedAt }));
  fixedRecords.set(generation, records);
  return records;
}

export function lacksAmendment({ amended = -1 }: Generation, revision = -1): boolean {
  return amended < revision;
}

export function withAmendment(entry: CatalogEntry, { number }: Generation, revision?: number): CatalogEntry {
  const generation = numbered(entry, number);
  return generation && lacksAmendment(generation, revision) ? withChanged(entry, number, { amended: revision }) : entry;
}

export function hasTable(generation: Generation, digest: string): boolean {
  return derivedOf(generation).some((record) => record.digest === digest);
}

/** The annexes that are being filled from a generation's rows, and so must hear of each change to one. */
export function openAnnexesOf({ generations }: CatalogEntry, { number }: Generation): Generation[] {
  return generations.filter(({ base, state }) => base === number && state !== 'retired');
}

/** For a change to rows that is in no journal, or that a journal must not keep. Their fills then start again. */
export function withoutOpenAnnexes(entry: CatalogEntry, generation: Generation): CatalogEntry {
  return without(entry, (each) => openAnnexesOf(entry, generation).includes(each));
}

export function failureOf(
  entry: CatalogEntry,
  { fingerprint }: Fingerprints,
): CatalogEntry['failures'][number] | undefined {
  return entry.failures.find((failure) => failure.fingerprint === fingerprint);
}

export function withChanged(entry: CatalogEntry, number: number, changes: Partial<Generation>): CatalogEntry {
  const generations = entry.generations.map((each) => (each.number === number ? { ...each, ...changes } : each));
  return { ...entry, generations };
}

export function without(entry: CatalogEntry, isGone: (generation: Generation) => boolean): CatalogEntry {
  const generations = entry.generations.filter((generation) => !isGone(generation));
  return generations.length === entry.generations.length ? entry : { ...entry, generations };
}

/** Takes back a build's failure, once a later build for the same definition serves. */
export function withoutFailureOf(entry: CatalogEntry, generation: Generation): CatalogEntry {
  const failure = failureOf(entry, builtFor(generation));
  return { ...entry, failures: entry.failures.filter((each) => each !== failure) };
}

/** Takes back what background checks have said of a generation, as far as a repair has put it right. */
export function withoutProblems(entry: CatalogEntry, { number }: Generation, coversRows: boolean): CatalogEntry {
  const { handlerCheck, repairFailure } = numbered(entry, number) ?? {};
  if (repairFailure) entry = withChanged(entry, number, { repairFailure: null });
  const isCleared = coversRows && handlerCheck?.problem;
  return isCleared ? withChanged(entry, number, { handlerCheck: { ...handlerCheck, problem: null } }) : entry;
}
