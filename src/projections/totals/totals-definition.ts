import { z } from 'zod';
import { aName, anObject, checkOptions, checkValue, optionsOf, someNames } from '../../schemas/check-options.js';
import type { KeyType } from '../../schemas/json-schema.js';
import { listOf, type Scalar } from '../../values/plain-data.js';
import { describeCondition, type Condition } from '../paths/conditions.js';
import { parseWhere } from '../paths/parse-where.js';
import type { KeyPath, PathTo, Where } from '../paths/path-types.js';
import { someTypes, type DeclaredTypes, type RowShape } from '../paths/row-shape.js';

/** `Row` has the computed fields too, whose names are `Computed`. */
export interface TotalsOptions<Row = Record<string, Scalar>, Computed = string> {
  /** An empty list gives the grand total. */
  readonly key: KeyPath<Row> | readonly KeyPath<Row>[];
  readonly sum?: readonly (PathTo<Row, number> | Computed)[];
  /** Counts only the rows, and the elements of the key's and the summed arrays, that meet these conditions. */
  readonly where?: Where<Row>;
  /** How HTTP and the CLI read a key, where the row's schema has no JSON Schema to say so. */
  readonly types?: { readonly [Path in KeyPath<Row>]?: KeyType };
}

/** All that decides a table of totals. It is plain data, and stored with each generation. */
export type TotalsLayout = {
  readonly name: string;
  readonly key: readonly string[];
  readonly sum: readonly string[];
  readonly where: readonly Condition[];
};

export interface TotalsDefinition {
  readonly layout: TotalsLayout;
  readonly types: DeclaredTypes;
  /** For each path of the key, the types that its values may have. */
  readonly partTypes: readonly (readonly KeyType[])[];
}

const none = z.tuple([]);
const expected = optionsOf({
  key: someNames.or(none).describe('a path or a list of different paths'),
  sum: someNames.or(none).optional().describe('a list of different paths'),
  where: anObject.optional(),
  types: someTypes,
});

export function defineTotals(owner: string, name: string, options: TotalsOptions, shape: RowShape): TotalsDefinition {
  checkValue(owner, 'name', name, aName);
  checkOptions(owner, options, expected);
  const { types = {} } = options;
  const [key, sum] = [listOf(options.key), listOf<string>(options.sum).toSorted()];
  for (const path of [...key, ...Object.keys(types)]) shape.checkKeyPath(owner, path);
  for (const path of sum) shape.checkType(owner, path, ['number']);
  const where = parseWhere(owner, options.where ?? {}, shape, types, 'invalid-definition');
  return { layout: { name, key, sum, where }, types, partTypes: key.map((path) => shape.typesAt(path, types)) };
}

/** The same for two layouts only if they give the same totals. */
export function describeTotals({ name, key, sum, where }: TotalsLayout): string {
  return JSON.stringify(['totals', name, key, sum, where.map(describeCondition)]);
}
