import { jsonSchemaOf, type JsonSchema } from '../schemas/json-schema.js';
import type { Schema } from '../schemas/schema.js';

export const text: JsonSchema = { type: 'string' };
export const integer: JsonSchema = { type: 'integer' };
export const number: JsonSchema = { type: 'number' };
export const boolean: JsonSchema = { type: 'boolean' };
export const anyObject: JsonSchema = { type: 'object', additionalProperties: true };

export function object(properties: Record<string, JsonSchema>, required = Object.keys(properties)): JsonSchema {
  return { type: 'object', properties, required };
}

export function list(items: JsonSchema): JsonSchema {
  return { type: 'array', items };
}

export function choice(...members: string[]): JsonSchema {
  return { type: 'string', enum: members };
}

export function orNull(schema: JsonSchema): JsonSchema {
  return { anyOf: [schema, { type: 'null' }] };
}

export function described(schema: JsonSchema, description: string): JsonSchema {
  return { ...schema, description };
}

/** Of one of our own schemas, which refer to no other. */
export function plainSchemaOf(schema: Schema): JsonSchema {
  const { $schema, ...plain } = jsonSchemaOf(schema, 'output') ?? {};
  return plain;
}

const HOME = '#/components/schemas/';

/** The named schemas of an OpenAPI document. */
export class Schemas {
  readonly named: Record<string, JsonSchema> = {};

  /** Gives a reference to the schema. */
  add(name: string, schema: JsonSchema): JsonSchema {
    this.named[name] = schema;
    return { $ref: HOME + name };
  }

  adopt(name: string, schema: Schema, side: 'input' | 'output'): JsonSchema {
    return this.adoptJson(name, jsonSchemaOf(schema, side));
  }

  /** A user's schema refers to itself and its `$defs` from its own root, which is now the document's. */
  adoptJson(name: string, schema: JsonSchema = {}): JsonSchema {
    const { $defs = {}, $schema, ...root } = schema;
    const homes = new Map(Object.keys($defs).map((inner, at) => [`#/$defs/${inner}`, `${name}.${at + 1}`]));
    const rehome = (keyword: string, value: unknown): unknown => {
      if (keyword !== '$ref' || typeof value !== 'string' || !value.startsWith('#')) return value;
      return HOME + (homes.get(value.replaceAll('~1', '/').replaceAll('~0', '~')) ?? name + value.slice(1));
    };
    const moved = (part: JsonSchema): JsonSchema => JSON.parse(JSON.stringify(part, rehome)) as JsonSchema;
    Object.values($defs).forEach((part, at) => this.add(`${name}.${at + 1}`, moved(part)));
    return this.add(name, moved(root));
  }
}
