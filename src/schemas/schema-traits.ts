import type { StandardSchemaV1 } from '@standard-schema/spec';
import { dateFinderOf, definitionOf, kindsIn, type DateFinder } from './zod-internals.js';

/** What a schema may do besides checking. Most do none of it, and are spared the work that each calls for. */
export interface SchemaTraits {
  /** Its output may hold parts of its input, as that of `z.any()` does. */
  readonly sharesInput: boolean;
  /** It may make up a value, as a default does. */
  readonly invents: boolean;
  /** It may run the user's code on a value. */
  readonly transforms: boolean;
  /** `null` where it coerces no date, and absent where that cannot be told. */
  readonly findDates?: DateFinder | null;
}

const OF_ANY_SCHEMA: SchemaTraits = { sharesInput: true, invents: true, transforms: true };

const known = new WeakMap<StandardSchemaV1, SchemaTraits>();

export function traitsOf(schema: StandardSchemaV1): SchemaTraits {
  let traits = known.get(schema);
  if (!traits) known.set(schema, (traits = definitionOf(schema) ? traitsOfZod(schema) : OF_ANY_SCHEMA));
  return traits;
}

function traitsOfZod(schema: StandardSchemaV1): SchemaTraits {
  const kinds = kindsIn(schema);
  const has = (...wanted: string[]): boolean => kinds.has('lazy') || wanted.some((kind) => kinds.has(kind));
  return {
    sharesInput: has('any', 'unknown', 'custom', 'transform'),
    invents: has('default', 'prefault', 'catch'),
    transforms: has('pipe', 'transform', 'overwrite', 'custom'),
    findDates: dateFinderOf(schema),
  };
}
