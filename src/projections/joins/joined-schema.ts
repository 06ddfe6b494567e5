import { IndexTableError } from '../../errors.js';
import { alternativesOf, type JsonSchema } from '../../schemas/json-schema.js';
import { fieldOf, listOf } from '../../values/plain-data.js';
import type { Join } from './join.js';

const NULL: JsonSchema = { type: 'null' };

/** A row's JSON Schema with what a join puts in it. Refuses a join whose name the row already has in that place. */
export function withJoin(owner: string, root: JsonSchema, join: Join): JsonSchema {
  const { copy, $defs } = copySchemaOf(join);
  const isList = (by: JsonSchema): boolean => alternativesOf(by, root).some(({ items }) => items);
  const place = (node: JsonSchema, steps: readonly string[]): JsonSchema => {
    const shapes = alternativesOf(node, root).map((shape): JsonSchema => {
      const { properties, items, required = [] } = shape;
      if (items) return { ...shape, items: place(items, steps) };
      if (!properties) return shape;
      const [step = '', ...rest] = node === root && Object.hasOwn(properties, join.by) ? [join.by] : steps;
      const part = fieldOf(properties, step);
      if (rest.length > 0) return part ? { ...shape, properties: { ...properties, [step]: place(part, rest) } } : shape;
      if (Object.hasOwn(properties, join.name)) {
        throw new IndexTableError(
          'invalid-definition',
          `${owner}: the row has a field of that name beside "${join.by}"`,
        );
      }
      const joined = { anyOf: [part && isList(part) ? { type: 'array', items: { anyOf: [copy, NULL] } } : copy, NULL] };
      return { ...shape, properties: { ...properties, [join.name]: joined }, required: [...required, join.name] };
    });
    return shapes.length === 1 ? (shapes[0] as JsonSchema) : { anyOf: shapes };
  };
  // A row that holds rows like itself has the join at its top alone.
  const own = renamed(root, '', `${join.name}.outer`);
  const joined = renamed(place(root, join.by.split('.')), '', `${join.name}.outer`);
  const all = { ...own.$defs, ...$defs };
  return { ...joined.schema, ...(Object.keys(all).length > 0 && { $defs: all }) };
}

function copySchemaOf({ name, from, copy }: Join): { copy: JsonSchema; $defs: JsonSchema['$defs'] } {
  const { schema, $defs } = renamed(from.ownSchema() ?? {}, `${name}.`, name);
  const shapes = alternativesOf(schema, { $defs });
  const schemaOf = (field: string): JsonSchema => {
    const found = shapes.flatMap(({ properties = {} }) => listOf<JsonSchema>(fieldOf(properties, field)));
    return found.length > 1 ? { anyOf: found } : (found[0] ?? {});
  };
  const properties = Object.fromEntries(copy.map((field) => [field, schemaOf(field)]));
  const required = copy.filter((field) => shapes.every((shape) => shape.required?.includes(field)));
  return { copy: { type: 'object', properties, required, additionalProperties: false }, $defs };
}

/** A schema that can stand inside another: its definitions get a prefix, and its references to itself a name. */
function renamed(root: JsonSchema, prefix: string, self: string): { schema: JsonSchema; $defs: JsonSchema['$defs'] } {
  let refersToItself = false;
  const rename = (key: string, value: unknown): unknown => {
    if (key !== '$ref' || typeof value !== 'string') return value;
    refersToItself ||= value === '#';
    return value === '#' ? `#/$defs/${self}` : value.replace('#/$defs/', `#/$defs/${prefix}`);
  };
  const { $defs = {}, $schema: _dialect, ...schema } = JSON.parse(JSON.stringify(root), rename) as JsonSchema;
  const named = Object.entries($defs).map(([name, definition]) => [prefix + name, definition] as const);
  return { schema, $defs: Object.fromEntries(refersToItself ? [...named, [self, schema]] : named) };
}
