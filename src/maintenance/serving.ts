import { IndexTableError } from '../errors.js';
import { generationFor, type Generation } from '../generations/generation.js';
import type { Projection } from '../projections/define-projection.js';
import type { Runtime } from '../workers/runtime.js';

export async function servingGeneration({ catalog }: Runtime, projection: Projection): Promise<Generation> {
  const generation = generationFor(await catalog.read(projection.name), projection);
  if (generation) return generation;
  throw new IndexTableError(
    'not-ready',
    `Projection "${projection.name}" is not built yet: run a worker, or rebuild it`,
  );
}
