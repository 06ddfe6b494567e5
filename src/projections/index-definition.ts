import { z } from 'zod';
import { IndexTableError } from '../errors.js';
import {
  aBoolean,
  aName,
  checkNames,
  checkOptions,
  checkValue,
  optionsOf,
  someNames,
} from '../schemas/check-options.js';
import { fieldNamesOf, isKeyType, jsonSchemaOf, misfitOf, typesOf, type KeyType } from '../schemas/json-schema.js';
import type { Schema } from '../schemas/schema.js';
import { fieldOf, isScalar, listOf, type Scalar } from '../values/plain-data.js';

/** Every field of a row, also where the row's type is a union. */
export type FieldName<Row> = Row extends unknown ? keyof Row & string : never;

export type FieldValue<Row, Field> = Row extends unknown ? (Field extends keyof Row ? Row[Field] : undefined) : never;

/** What a field gives to a key: itself, or each of its elements. */
export type KeyPart<Value> = Value extends readonly (infer Element)[] ? NonNullable<Element> : NonNullable<Value>;

/** The fields that can be part of a key. */
export type KeyField<Row> = {
  [Field in FieldName<Row>]: unknown extends FieldValue<Row, Field>
    ? Field
    : KeyPart<FieldValue<Row, Field>> extends Scalar
      ? Field
      : never;
}[FieldName<Row>];

export interface IndexOptions<Row = Record<string, Scalar>> {
  readonly key: KeyField<Row> | readonly KeyField<Row>[];
  readonly sort?: KeyField<Row> | readonly KeyField<Row>[];
  /** Keeps only the rows whose fields equal these values or, for an array, hold them. */
  readonly where?: { readonly [Field in KeyField<Row>]?: KeyPart<FieldValue<Row, Field>> | null };
  /** What each entry carries, so that a lookup takes one hop. */
  readonly copy?: 'all' | readonly FieldName<Row>[];
  readonly caseless?: boolean;
  /** Offers `get`. It refuses nothing: that is the job of an aggregate's `unique`. */
  readonly unique?: boolean;
  /** How HTTP and the CLI read a key, where the row's schema has no JSON Schema to say so. */
  readonly types?: { readonly [Field in KeyField<Row>]?: KeyType };
}

type Without<Given, Known> = { readonly [Name in Exclude<keyof Given, Known>]: never };

/** An inferred type may have more than its constraint names, so a misspelt option needs refusing by hand. */
export type KnownOptionsOnly<Row, Indexes> = {
  readonly [Name in keyof Indexes]: Without<Indexes[Name], keyof IndexOptions> &
    (Indexes[Name] extends { readonly where: infer Where }
      ? { readonly where: Without<Where, FieldName<Row>> }
      : unknown);
};

/** All that decides an index's entries. It is plain data, and stored with each generation. */
export type IndexLayout = {
  readonly name: string;
  readonly key: readonly string[];
  readonly sort: readonly string[];
  readonly where: readonly { readonly field: string; readonly value: Scalar }[];
  readonly copy: 'keys' | 'all' | readonly string[];
  readonly caseless: boolean;
};

export interface IndexDefinition {
  readonly layout: IndexLayout;
  readonly unique: boolean;
  readonly types: Readonly<Partial<Record<string, KeyType>>>;
  /** For each field of the key and then the sort, the types that its values may have. */
  readonly partTypes: readonly (readonly string[])[];
}

const expected = optionsOf({
  key: someNames,
  sort: someNames.optional(),
  where: z
    .record(z.string(), z.custom(isScalar))
    .optional()
    .describe('an object of strings, numbers, booleans, dates or nulls'),
  copy: z.array(z.unknown()).or(z.literal('all')).optional().describe(`'all' or a list of fields`),
  caseless: aBoolean.optional(),
  unique: aBoolean.optional(),
  types: z
    .record(z.string(), z.custom(isKeyType))
    .optional()
    .describe(`an object of 'string', 'number', 'boolean' or 'date'`),
});

export function defineIndex(owner: string, name: string, options: IndexOptions, row: Schema): IndexDefinition {
  checkValue(owner, 'name', name, aName);
  checkOptions(owner, options, expected);
  const { where = {}, copy = 'keys', caseless = false, unique = false, types = {} } = options;
  const [key, sort] = [listOf(options.key), listOf(options.sort)];
  const copied = typeof copy === 'string' ? [] : copy;
  checkFields(owner, row, [...key, ...sort, ...Object.keys(where), ...Object.keys(types)], copied);
  const conditions = Object.keys(where)
    .sort()
    .map((field) => ({ field, value: where[field] ?? null }));
  const root = jsonSchemaOf(row, 'output') ?? {};
  const typesOfField = (field: string): readonly string[] => {
    const described = typesOf(root, field);
    return described.length > 0 && described.every(isKeyType) ? described : listOf(fieldOf(types, field));
  };
  for (const { field, value } of conditions) {
    const misfit = misfitOf(field, typesOfField(field), value);
    if (misfit) throw new IndexTableError('invalid-definition', `${owner}, where: ${misfit}`);
  }
  return {
    partTypes: [...key, ...sort].map(typesOfField),
    layout: { name, key, sort, where: conditions, copy: typeof copy === 'string' ? copy : copy.toSorted(), caseless },
    unique,
    types,
  };
}

/** Refuses a field that the schema lacks, or that no key can hold, as far as the schema's library can tell. */
export function checkFields(
  owner: string,
  schema: Schema,
  keyed: readonly string[],
  others: readonly string[] = [],
): void {
  const root = jsonSchemaOf(schema, 'output') ?? {};
  checkNames(owner, 'field', [...keyed, ...others], fieldNamesOf(root));
  const unfit = keyed.find((field) => typesOf(root, field).join() === 'object');
  if (unfit !== undefined) {
    const problem = `"${unfit}" holds objects, but a key is made of strings, numbers, booleans and dates`;
    throw new IndexTableError('invalid-definition', `${owner}: ${problem}`);
  }
}
