import type { StandardJSONSchemaV1 } from '@standard-schema/spec';
import { fieldOf, listOf, type Scalar } from '../values/plain-data.js';
import type { Schema } from './schema.js';

export type KeyType = 'string' | 'number' | 'boolean' | 'date';

export interface JsonSchema {
  readonly [keyword: string]: unknown;
  readonly type?: string | readonly string[];
  readonly properties?: Readonly<Record<string, JsonSchema>>;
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

/** Every field that the object may have. Nothing, where it may have any. */
export function fieldNamesOf(root: JsonSchema): string[] | undefined {
  const shapes = alternativesOf(root, root);
  if (shapes.some((shape) => !shape.properties || shape.additionalProperties)) return undefined;
  return [...new Set(shapes.flatMap((shape) => Object.keys(shape.properties ?? {})))];
}

/** The type of a field, or of its elements. Nothing, unless there is exactly one besides null. */
export function keyTypeOf(root: JsonSchema, field: string): KeyType | undefined {
  const [type, ...others] = typesOf(root, field);
  return others.length === 0 && isKeyType(type) ? type : undefined;
}

/** Why no row can have this value in the field, as far as the schema tells. Nothing, if one may. */
export function misfitOf(field: string, types: readonly string[], value: Scalar): string | undefined {
  const type = value instanceof Date ? 'date' : typeof value;
  if (value === null || types.length === 0 || types.includes(type) || !types.every(isKeyType)) return undefined;
  return `"${field}" is a ${types.join(' or a ')}, so a ${type} would never match it`;
}

/** The names of the types that a field or its elements may have, besides null. */
export function typesOf(root: JsonSchema, field: string): string[] {
  const types = alternativesOf(root, root)
    .flatMap((shape) => listOf<JsonSchema>(fieldOf(shape.properties ?? {}, field)))
    .flatMap((value) => alternativesOf(value, root))
    .flatMap((value) => (value.items ? alternativesOf(value.items, root) : [value]))
    .flatMap(typeNamesOf);
  return [...new Set(types)].filter((name) => name !== 'null');
}

export function isKeyType(name: unknown): name is KeyType {
  return name === 'string' || name === 'number' || name === 'boolean' || name === 'date';
}

function typeNamesOf(value: JsonSchema): readonly string[] {
  if (value['x-date']) return ['date'];
  const names = value.type ?? value.enum?.map((member) => (member === null ? 'null' : typeof member)) ?? 'unknown';
  return listOf(names).map((name) => (name === 'integer' ? 'number' : name));
}

function alternativesOf(node: JsonSchema, root: JsonSchema): JsonSchema[] {
  const target = node.$ref && root.$defs?.[node.$ref.replace('#/$defs/', '')];
  const branches = target ? [target] : (node.anyOf ?? node.oneOf ?? node.allOf);
  return branches ? branches.flatMap((branch) => alternativesOf(branch, root)) : [node];
}
