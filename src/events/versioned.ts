import { aFunction, aSchema, checkValue } from '../schemas/check-options.js';
import { parse, type Input, type LiteralInputSchema, type Output, type Schema } from '../schemas/schema.js';
import { traitsOf } from '../schemas/schema-traits.js';
import { thaw } from '../values/freeze.js';

interface Step {
  readonly schema: Schema;
  readonly upcast: (data: never) => unknown;
}

/** Today's schema of an event, which also knows the earlier ones. */
export interface Versioned<Current extends Schema> {
  readonly '~standard': Current['~standard'];
  readonly current: Schema;
  readonly earlierVersions: readonly Step[];
  /** Adds the next version, and the way to it from this one. */
  upcast<Next extends LiteralInputSchema>(
    schema: Next,
    upcast: (data: Output<Current>) => NoInfer<Input<Next>>,
  ): Versioned<Next>;
}

/** Starts the history of an event whose shape has changed: `versioned(v1).upcast(v2, (data) => …)`. */
export function versioned<First extends Schema>(first: First): Versioned<First> {
  return withHistory(first, []);
}

function withHistory<Current extends Schema>(schema: Current, earlierVersions: readonly Step[]): Versioned<Current> {
  checkValue('versioned', 'schema', schema, aSchema);
  return {
    '~standard': schema['~standard'],
    current: schema,
    earlierVersions,
    upcast(next, upcast) {
      checkValue('versioned', 'upcast', upcast, aFunction);
      return withHistory(next, [...earlierVersions, { schema, upcast }]);
    },
  };
}

const NONE: readonly Step[] = [];

function earlierVersionsOf(schema: Schema): readonly Step[] {
  return (schema as Partial<Versioned<Schema>>).earlierVersions ?? NONE;
}

export function currentVersionOf(schema: Schema): number {
  return earlierVersionsOf(schema).length + 1;
}

export function schemaOfVersion(schema: Schema, version: number): Schema {
  const steps = earlierVersionsOf(schema);
  if (version > steps.length + 1) {
    throw new RangeError(`it has version ${version}, and this code knows versions up to ${steps.length + 1}`);
  }
  return steps[version - 1]?.schema ?? (steps === NONE ? schema : (schema as Versioned<Schema>).current);
}

/** Checks stored data against the schema of its version, and brings it to today's shape. */
export function parseVersion(schema: Schema, version: number, stored: unknown): unknown {
  const own = schemaOfVersion(schema, version);
  // Every reader of an event is handed the same stored data, and may change only a copy.
  let data = parse(own, traitsOf(own).sharesInput ? thaw(stored) : stored);
  const steps = earlierVersionsOf(schema);
  for (let from = version; from <= steps.length; from++) {
    data = parse(schemaOfVersion(schema, from + 1), steps[from - 1]?.upcast(data as never));
  }
  return data;
}
