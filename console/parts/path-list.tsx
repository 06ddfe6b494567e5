import type { JSX } from 'preact';
import type { ProjectionOutline } from '../../src/http/operations/definitions.js';
import { fieldNamesOf, schemasOfField, type JsonSchema } from '../../src/schemas/json-schema.js';

/** A row may be recursive. */
const DEEPEST = 3;

/** Suggests a projection's paths to each input that has `list="paths"`. */
export function PathList({ of: { row, computed } }: { of: ProjectionOutline }): JSX.Element {
  return (
    <datalist id="paths">
      {[...(row ? pathsIn(row, [row], DEEPEST) : []), ...computed].map((path) => (
        <option value={path} />
      ))}
    </datalist>
  );
}

function pathsIn(root: JsonSchema, schemas: readonly JsonSchema[], depth: number): string[] {
  return (fieldNamesOf(root, schemas) ?? []).flatMap((field) => {
    const inner = depth > 1 ? pathsIn(root, schemasOfField(root, schemas, field), depth - 1) : [];
    return inner.length > 0 ? inner.map((path) => `${field}.${path}`) : field;
  });
}
