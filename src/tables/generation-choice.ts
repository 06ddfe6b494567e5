import { IndexTableError } from '../errors.js';
import type { Projection } from '../projections/define-projection.js';
import type { DerivedLayout } from '../projections/derived-layout.js';
import { rowsFingerprintOf, type Outline } from '../projections/fingerprint.js';
import { builtFor, derivedOf, hasTable, isFixed, type CatalogEntry, type Generation } from './generation.js';

// Every process works these out alike, also for the definitions in other processes' heartbeats.

/** The generation that has all that a definition needs. It may have more, for other definitions with the same rows. */
export function ownGeneration(entry: CatalogEntry, definition: Outline): Generation | undefined {
  const { fingerprint, needs } = definition;
  const hasAll = (generation: Generation): boolean =>
    !isFixed(generation) &&
    mayShare(generation, definition) &&
    !!needs?.tables.every((digest) => hasTable(generation, digest));
  // One of 0.1.0 comes first, as its processes count on every worker with the same fingerprint to share the work.
  return (
    bestOf(entry, definition, (each) => isFixed(each) && each.fingerprint === fingerprint) ??
    bestOf(entry, definition, hasAll)
  );
}

/** The generation that a definition reads and keeps current: its own or, until then, the newest with the same rows. */
export function generationFor(entry: CatalogEntry, definition: Outline): Generation | undefined {
  return ownGeneration(entry, definition) ?? bestOf(entry, definition, () => true);
}

/** The generation or annex that is being built for a definition. */
export function buildFor({ generations }: CatalogEntry, { fingerprint }: Outline): Generation | undefined {
  return generations.find((each) => each.state === 'building' && builtFor(each).fingerprint === fingerprint);
}

/** The generation to which a definition's missing tables can be added, from its rows and with no replay. */
export function baseFor(entry: CatalogEntry, projection: Projection): Generation | undefined {
  const base = generationFor(entry, projection);
  if (!base || isFixed(base) || !mayShare(base, projection)) return undefined;
  // The commands of a process that lacks a computed field would pass an inline projection by.
  const known = derivedOf(base).flatMap(({ computed }) => computed);
  return projection.inline && !projection.needs.computed.every((name) => known.includes(name)) ? undefined : base;
}

/** Whether a definition has the code that it takes to keep a table. */
export function hasCodeFor({ needs }: Outline, { computed }: DerivedLayout): boolean {
  return computed.every((name) => needs?.computed.includes(name));
}

export function canKeep(definition: Outline, generation: Generation): boolean {
  return isFixed(generation) || generation.derived.every((record) => hasCodeFor(definition, record));
}

export function checkCanKeep(projection: Projection, generation: Generation): void {
  if (canKeep(projection, generation)) return;
  const problem = 'is kept for a release with other computed fields: use that, or run a worker of this one alone';
  throw new IndexTableError('not-ready', `Projection "${projection.name}" ${problem}`);
}

function mayShare(generation: Generation, definition: Outline): boolean {
  const { needs } = definition;
  return generation.partitions === needs?.partitions && (!needs.inline || canKeep(definition, generation));
}

/** The newest of those with the definition's rows that suit it, and if possible one that it can keep. */
function bestOf(
  { generations }: CatalogEntry,
  definition: Outline,
  suits: (generation: Generation) => boolean,
): Generation | undefined {
  const fitting = generations.filter(
    (each) =>
      each.state === 'serving' &&
      builtFor(each).rowsFingerprint === rowsFingerprintOf(definition) &&
      (definition.needs !== undefined || isFixed(each)) &&
      suits(each),
  );
  return fitting.length < 2 ? fitting[0] : (fitting.findLast((each) => canKeep(definition, each)) ?? fitting.at(-1));
}
