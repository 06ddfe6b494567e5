import { alternativesOf, type JsonSchema } from '../../../src/schemas/json-schema.js';
import { listOf } from '../../../src/values/plain-data.js';

export type Kind = 'constant' | 'text' | 'number' | 'time' | 'day' | 'json' | 'object' | 'list';

/** One form that a value may take. Its label also names it in a draft, so a deploy may reorder them. */
export interface Variant {
  readonly kind: Kind;
  readonly label: string;
  readonly schema: JsonSchema;
}

const KINDS_BY_TYPE: Readonly<Record<string, Kind>> = {
  string: 'text',
  number: 'number',
  integer: 'number',
  object: 'object',
  array: 'list',
};
const KINDS_BY_FORMAT: Readonly<Record<string, Kind>> = { 'date-time': 'time', date: 'day' };
const LABELS = { text: 'text', number: 'a number', time: 'a time', day: 'a day', json: 'JSON', list: 'a list' };
const ANY_TYPE = ['string', 'number', 'boolean', 'null', 'json'];

export function variantsOf(schema: JsonSchema, root: JsonSchema): Variant[] {
  const variants = shapesOf(schema, root).flatMap((shape) => {
    if ('const' in shape || shape.enum) return (shape.enum ?? [shape.const]).map(constant);
    return listOf(shape.type ?? ANY_TYPE).flatMap((type): Variant[] => {
      if (type === 'boolean' || type === 'null') return (type === 'null' ? [null] : [true, false]).map(constant);
      const kind = KINDS_BY_FORMAT[String(shape.format)] ?? KINDS_BY_TYPE[type] ?? 'json';
      return [
        { kind, label: kind === 'object' ? labelOfObject(shape) : LABELS[kind as keyof typeof LABELS], schema: shape },
      ];
    });
  });
  // Such as 1 beside "1", or two lists of different things.
  return variants.map((variant, at) => {
    const earlier = variants.slice(0, at).filter(({ label }) => label === variant.label).length;
    return earlier > 0 ? { ...variant, label: `${variant.label} (${earlier + 1})` } : variant;
  });
}

/** An intersection of objects is one object with the fields of all. */
function shapesOf(schema: JsonSchema, root: JsonSchema): JsonSchema[] {
  const shapes = alternativesOf(schema, root);
  if (!schema.allOf || shapes.length > schema.allOf.length || shapes.some(({ properties }) => !properties))
    return shapes;
  const properties = Object.fromEntries(shapes.flatMap((shape) => Object.entries(shape.properties ?? {})));
  return [{ type: 'object', properties, required: shapes.flatMap(({ required = [] }) => required) }];
}

function constant(value: unknown): Variant {
  // Quotes tell text from what it looks like.
  const isPlain = typeof value === 'string' && /^\p{L}/u.test(value) && !/^(true|false|null)$/.test(value);
  return { kind: 'constant', label: isPlain ? value : JSON.stringify(value), schema: { const: value } };
}

function labelOfObject({ properties = {} }: JsonSchema): string {
  const tag = Object.values(properties).find((field) => 'const' in field);
  return tag ? String(tag.const) : `{ ${Object.keys(properties).sort().join(', ') || '…'} }`;
}
