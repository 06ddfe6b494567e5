import type { StandardJSONSchemaV1 } from '@standard-schema/spec';
import { fieldOf, isRecord, listOf, type Scalar } from '../values/plain-data.js';
import type { Schema } from './schema.js';

export type KeyType = 'string' | 'number' | 'boolean' | 'date';

export interface JsonSchema {
  readonly [keyword: string]: unknown;
  readonly type?: string | readonly string[];
  readonly properties?: Readonly<Record<string, JsonSchema>>;
  readonly required?: readonly string[];
  readonly items?: JsonSchema;
  readonly enum?: readonly unknown[];
  readonly anyOf?: readonly JsonSchema[];
  readonly oneOf?: readonly JsonSchema[];
  readonly allOf?: readonly JsonSchema[];
  readonly $ref?: string;
  readonly $defs?: Readonly<Record<string, JsonSchema>>;
}

/** Tells a `Date` from text that merely looks like one. */
const DATE = { type: 'string', format: 'date-time', 'x-date': true };

// JSON Schema has no dates, so each library must be told what to write for one.
const libraryOptions: Readonly<Record<string, Record<string, unknown>>> = {
  zod: {
    unrepresentable: 'any',
    override: (node: { zodSchema: { _zod: { def: { type: string } } }; jsonSchema: object }): void => {
      if (node.zodSchema._zod.def.type === 'date') Object.assign(node.jsonSchema, DATE);
    },
  },
  arktype: { fallback: { date: () => DATE, default: (node: { base: object }) => node.base } },
};

/** Nothing, where the schema's library cannot describe it. */
export function jsonSchemaOf(schema: Schema, side: 'input' | 'output'): JsonSchema | undefined {
  const { jsonSchema, vendor } = schema['~standard'] as Partial<StandardJSONSchemaV1.Props>;
  try {
    return jsonSchema?.[side]({ target: 'draft-2020-12', libraryOptions: libraryOptions[vendor ?? ''] });
  } catch {
    return undefined;
  }
}

/** Every field that a value of one of the schemas may have. Nothing, where it may have any. */
export function fieldNamesOf(root: JsonSchema, schemas: readonly JsonSchema[] = [root]): string[] | undefined {
  const mayBeObject = (shape: JsonSchema): boolean => typeNamesOf(shape).some((name) => /object|unknown/.test(name));
  const shapes = schemas.flatMap((schema) => alternativesOf(schema, root)).filter(mayBeObject);
  if (shapes.some((shape) => !shape.properties || shape.additionalProperties)) return undefined;
  return [...new Set(shapes.flatMap((shape) => Object.keys(shape.properties ?? {})))];
}

/** What a field, or each of its elements, may be in a value of one of the schemas. */
export function schemasOfField(root: JsonSchema, schemas: readonly JsonSchema[], field: string): JsonSchema[] {
  const valuesIn = ({ properties = {}, additionalProperties: others }: JsonSchema): readonly JsonSchema[] =>
    listOf<JsonSchema>(fieldOf(properties, field) ?? (isRecord(others) && !field.includes('.') ? others : undefined));
  const found = schemas
    .flatMap((schema) => alternativesOf(schema, root))
    .flatMap(valuesIn)
    .flatMap((value) => alternativesOf(value, root))
    .flatMap((value) => (value.items ? alternativesOf(value.items, root) : [value]));
  return [...new Set(found)];
}

/** Why no row can have this value in the field, as far as the schema tells. Nothing, if one may. */
export function misfitOf(field: string, types: readonly string[], value: Scalar): string | undefined {
  const type = value instanceof Date ? 'date' : typeof value;
  if (value === null || types.length === 0 || types.includes(type) || !types.every(isKeyType)) return undefined;
  return `"${field}" is a ${types.join(' or a ')}, so a ${type} would never match it`;
}

/** The names of the types that the schemas allow, besides null. */
export function typesOf(schemas: readonly JsonSchema[]): string[] {
  return [...new Set(schemas.flatMap(typeNamesOf))].filter((name) => name !== 'null');
}

export function isKeyType(name: unknown): name is KeyType {
  return name === 'string' || name === 'number' || name === 'boolean' || name === 'date';
}

function typeNamesOf(value: JsonSchema): readonly string[] {
  if (value['x-date']) return ['date'];
  const names = value.type ?? value.enum?.map((member) => (member === null ? 'null' : typeof member)) ?? 'unknown';
  return listOf(names).map((name) => (name === 'integer' ? 'number' : name));
}

export function alternativesOf(node: JsonSchema, root: JsonSchema): JsonSchema[] {
  const target = node.$ref === '#' ? root : node.$ref && root.$defs?.[node.$ref.replace('#/$defs/', '')];
  const branches = target ? [target] : (node.anyOf ?? node.oneOf ?? node.allOf);
  return branches ? branches.flatMap((branch) => alternativesOf(branch, root)) : [node];
}
