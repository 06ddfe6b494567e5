import type { Projection } from '../projections/define-projection.js';
import { pathsOf } from '../projections/derived-layout.js';
import type { IndexLayout } from '../projections/indexes/index-definition.js';
import type { IndexAdvice } from './advice.js';

/** `arrays` has the path to each array that the key or sort goes through. */
export function nativeAdvice(
  projection: Projection,
  layout: IndexLayout,
  arrays: ReadonlySet<string>,
): IndexAdvice['native'] {
  const refuse = (reason: string): IndexAdvice['native'] => ({ wouldDo: false, reason });
  const paths = pathsOf({ kind: 'index', layout });
  const joined = paths.find((path) => isJoined(projection, path));
  if (joined) return refuse(`A MongoDB index covers one collection, and "${joined}" is joined from another.`);
  const computed = paths.find((path) => projection.shape.computed.includes(path));
  if (computed) return refuse(`A MongoDB index covers stored fields only, and "${computed}" is computed.`);
  if ([...arrays].some((one) => [...arrays].some((other) => !isWithin(one, other) && !isWithin(other, one)))) {
    return refuse('A MongoDB index cannot cover two array fields of one document.');
  }
  if (layout.caseless) {
    return refuse(
      'MongoDB ignores case only through a collation, which every query must name and a prefix cannot use.',
    );
  }
  const spec = [...layout.key, ...layout.sort].map((field) => `${JSON.stringify(field)}: 1`).join(', ');
  return {
    wouldDo: true,
    reason:
      `On an unsharded MongoDB collection of your own, createIndex({ ${spec} }) gives these lookups in one hop. ` +
      'An index table earns its keep once rows are sharded by id, or on the embedded store.',
  };
}

/** A join stands beside the field that has its id. Elsewhere the row may have a field of the same name. */
function isJoined({ joins, shape }: Projection, path: string): boolean {
  return joins.some(({ name, by }) => {
    const holder = shape.fields?.includes(by) ? [] : by.split('.').slice(0, -1);
    return isWithin(path, [...holder, name].join('.'));
  });
}

function isWithin(path: string, outer: string): boolean {
  return `${path}.`.startsWith(`${outer}.`);
}
