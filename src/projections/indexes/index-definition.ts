import { z } from 'zod';
import {
  aBoolean,
  aName,
  anObject,
  checkOptions,
  checkValue,
  optionsOf,
  someNames,
} from '../../schemas/check-options.js';
import type { KeyType } from '../../schemas/json-schema.js';
import { listOf, type Scalar } from '../../values/plain-data.js';
import { describeCondition, type Condition } from '../paths/conditions.js';
import { parseWhere } from '../paths/parse-where.js';
import type { FieldName, KeyPath, Where } from '../paths/path-types.js';
import { someTypes, type DeclaredTypes, type RowShape } from '../paths/row-shape.js';

/** `Row` has the computed fields too, and `Copied` does not. */
export interface IndexOptions<Row = Record<string, Scalar>, Copied = Row> {
  readonly key: KeyPath<Row> | readonly KeyPath<Row>[];
  readonly sort?: KeyPath<Row> | readonly KeyPath<Row>[];
  /** Keeps only the rows, and the elements of the key's arrays, that meet these conditions. */
  readonly where?: Where<Row>;
  /** What each entry carries, so that a lookup takes one hop. */
  readonly copy?: 'all' | readonly FieldName<Copied>[];
  readonly caseless?: boolean;
  /** Offers `get`. It refuses nothing: that is the job of an aggregate's `unique`. */
  readonly unique?: boolean;
  /** How HTTP and the CLI read a key, where the row's schema has no JSON Schema to say so. */
  readonly types?: { readonly [Path in KeyPath<Row>]?: KeyType };
}

/** All that decides an index's entries. It is plain data, and stored with each generation. */
export type IndexLayout = {
  readonly name: string;
  readonly key: readonly string[];
  readonly sort: readonly string[];
  readonly where: readonly Condition[];
  readonly copy: 'keys' | 'all' | readonly string[];
  readonly caseless: boolean;
};

export interface IndexDefinition {
  readonly layout: IndexLayout;
  readonly unique: boolean;
  readonly types: DeclaredTypes;
  /** For each path of the key and then the sort, the types that its values may have. */
  readonly partTypes: readonly (readonly KeyType[])[];
}

const expected = optionsOf({
  key: someNames,
  sort: someNames.optional(),
  where: anObject.optional(),
  copy: z.array(z.unknown()).or(z.literal('all')).optional().describe(`'all' or a list of fields`),
  caseless: aBoolean.optional(),
  unique: aBoolean.optional(),
  types: someTypes,
});

export function defineIndex(owner: string, name: string, options: IndexOptions, shape: RowShape): IndexDefinition {
  checkValue(owner, 'name', name, aName);
  checkOptions(owner, options, expected);
  const { copy = 'keys', caseless = false, unique = false, types = {} } = options;
  const [key, sort] = [listOf(options.key), listOf(options.sort)];
  for (const path of [...key, ...sort, ...Object.keys(types)]) shape.checkKeyPath(owner, path);
  shape.checkFields(owner, typeof copy === 'string' ? [] : copy);
  const where = parseWhere(owner, options.where ?? {}, shape, types, 'invalid-definition');
  return {
    partTypes: [...key, ...sort].map((path) => shape.typesAt(path, types)),
    layout: { name, key, sort, where, copy: typeof copy === 'string' ? copy : copy.toSorted(), caseless },
    unique,
    types,
  };
}

/** The same for two layouts only if they give the same entries. */
export function describeIndex({ name, key, sort, where, copy, caseless }: IndexLayout): string {
  return JSON.stringify([name, key, sort, where.map(describeCondition), copy, caseless]);
}
