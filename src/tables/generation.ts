import type { PastCheck } from '../async/recheck.js';
import { partitionOf, type Partition } from '../consumers/checkpoints.js';
import type { Failure } from '../consumers/failure.js';
import type { Fingerprints } from '../projections/fingerprint.js';
import type { IndexLayout } from '../projections/index-definition.js';

/** One complete physical copy of a projection. */
export type Generation = Fingerprints & {
  readonly projection: string;
  /** Never reused within the projection. */
  readonly number: number;
  readonly indexes: readonly IndexLayout[];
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
  /** The types in the log that it handles. */
  readonly types?: readonly string[];
  /** The last comparison of its rows with a replay, and the `codeSince` of each checkpoint at the time. */
  readonly handlerCheck?: PastCheck & { readonly writers: string; readonly problem: string | null };
  /** Why the repair job last failed, until it next succeeds. */
  readonly repairFailure?: string | null;
};

/** A projection's generations. They are one stored value, so that every change to them is atomic. */
export type CatalogEntry = {
  readonly name: string;
  readonly version: number;
  readonly lastNumber: number;
  readonly paused: boolean;
  readonly generations: readonly Generation[];
  /** Builds that failed for a reason that another try would not cure. */
  readonly failures: readonly (Failure & { readonly fingerprint: string; readonly failedIn?: readonly string[] })[];
};

export function nameOf({ projection, number }: Pick<Generation, 'projection' | 'number'>): string {
  return `${projection}.g${number}`;
}

export function partitionsOf({ projection, number, partitions }: Generation): Partition[] {
  return Array.from({ length: partitions }, (_, index) => partitionOf(projection, number, index));
}

export function ownGeneration(
  entry: CatalogEntry,
  { fingerprint }: Fingerprints,
  state = 'serving',
): Generation | undefined {
  return entry.generations.find((generation) => generation.state === state && generation.fingerprint === fingerprint);
}

/** The generation that a definition reads and keeps current: its own or, until then, the newest with the same rows. */
export function generationFor(entry: CatalogEntry, definition: Fingerprints): Generation | undefined {
  return (
    ownGeneration(entry, definition) ??
    entry.generations.findLast(
      ({ state, rowsFingerprint }) => state === 'serving' && rowsFingerprint === definition.rowsFingerprint,
    )
  );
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

/** Takes back what background checks have said of a generation, as far as a repair has put it right. */
export function withoutProblems(entry: CatalogEntry, { number }: Generation, coversRows: boolean): CatalogEntry {
  const { handlerCheck, repairFailure } = entry.generations.find((each) => each.number === number) ?? {};
  if (repairFailure) entry = withChanged(entry, number, { repairFailure: null });
  const isCleared = coversRows && handlerCheck?.problem;
  return isCleared ? withChanged(entry, number, { handlerCheck: { ...handlerCheck, problem: null } }) : entry;
}
