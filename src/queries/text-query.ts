import { IndexTableError } from '../errors.js';
import type { Projection } from '../projections/define-projection.js';
import type { IndexDefinition } from '../projections/indexes/index-definition.js';
import { unknownName } from '../schemas/check-options.js';
import type { KeyType } from '../schemas/json-schema.js';
import { DATE_FORMS, parseDate } from '../values/dates.js';
import { fieldOf, type Scalar } from '../values/plain-data.js';
import { invalid, partsOfKey } from './lookup-range.js';
import type { QueryOptions, WaitOptions } from './query-types.js';

/** A query as a URL or a command line gives it. */
export interface TextQuery {
  readonly key?: readonly string[];
  readonly from?: string;
  readonly to?: string;
  readonly prefix?: string;
  readonly order?: string;
  readonly limit?: string;
  readonly cursor?: string;
  readonly waitFor?: string;
  readonly timeout?: string;
}

/** One field of an index's key or sort. Its type is absent where nothing says what it is. */
export interface IndexPart {
  readonly field: string;
  readonly type: KeyType | undefined;
}

const NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const INTEGER = /^[+-]?\d+$/;
/** No date holds a fraction of a millisecond, so such a key would find another. */
const TOO_FINE = /\.\d{3}0*[1-9]/;

const readers: Record<KeyType, { readonly expected: string; read(text: string): Scalar | undefined }> = {
  string: { expected: 'text', read: (text) => text },
  number: { expected: 'a number that JavaScript holds exactly', read: readNumber },
  boolean: {
    expected: 'true or false',
    read: (text) => (text === 'true' ? true : text === 'false' ? false : undefined),
  },
  date: { expected: DATE_FORMS, read: (text) => (TOO_FINE.test(text) ? undefined : parseDate(text)) },
};

const knownParts = new WeakMap<IndexDefinition, readonly IndexPart[]>();

/** Types a query by the index's `types` or the row's JSON Schema, never by its looks. Sets only the options given. */
export function parseTextQuery(
  projection: Projection,
  indexName: string,
  text: TextQuery,
): { key: Scalar[]; options: QueryOptions } {
  const index = projection.indexes.get(indexName);
  if (!index) throw unknownName(`Projection "${projection.name}"`, 'index', indexName, projection.indexes.keys());
  const parts = partsOf(projection, index);
  const key = partsOfKey(index.layout, text.key ?? []).map((part, at) => readPart(index, parts[at], part as string));
  const next = parts[key.length];

  const options: Record<string, unknown> = parseTextWait(text);
  if (text.from !== undefined) options.from = readPart(index, next, text.from);
  if (text.to !== undefined) options.to = readPart(index, next, text.to);
  if (text.prefix !== undefined) {
    if (next?.type && next.type !== 'string') {
      throw invalid(index.layout, `"prefix" needs text, and "${next.field}" is a ${next.type}`);
    }
    options.prefix = readPart(index, next, text.prefix);
  }
  if (text.order !== undefined) options.order = text.order;
  if (text.limit !== undefined) options.limit = parseInteger('limit', text.limit);
  if (text.cursor !== undefined) options.cursor = text.cursor;
  return { key, options };
}

/** The options that a lookup by id takes too. */
export function parseTextWait({ waitFor, timeout }: TextQuery): Pick<WaitOptions, 'waitFor' | 'timeout'> {
  const options = waitFor === undefined ? {} : { waitFor };
  return timeout === undefined ? options : { ...options, timeout: parseInteger('timeout', timeout) };
}

export function parseInteger(name: string, text: string): number {
  if (INTEGER.test(text)) return Number(text);
  throw new IndexTableError('invalid-input', `"${name}" must be a whole number, not ${JSON.stringify(text)}`);
}

/** The fields of the key, then those of the sort. */
export function partsOf(projection: Projection, index: IndexDefinition): readonly IndexPart[] {
  const known = knownParts.get(index);
  if (known) return known;
  const fields = [...index.layout.key, ...index.layout.sort];
  const parts = fields.map((field) => ({
    field,
    type:
      fieldOf(index.types, field) ??
      (([type, ...others]) => (others.length === 0 ? type : undefined))(projection.shape.typesAt(field)),
  }));
  knownParts.set(index, parts);
  return parts;
}

function readPart({ layout }: IndexDefinition, part: IndexPart | undefined, text: string): Scalar {
  // A bound on no part at all is the lookup's to refuse.
  if (!part) return text;
  const { field, type } = part;
  if (!type) {
    const remedy = `declare it in the index, as in types: { ${field}: 'string' }`;
    throw invalid(layout, `the type of "${field}" is unknown, so it cannot be given as text; ${remedy}`);
  }
  const value = readers[type].read(text);
  if (value !== undefined) return value;
  throw invalid(layout, `"${field}" must be ${readers[type].expected}, not ${JSON.stringify(text)}`);
}

function readNumber(text: string): number | undefined {
  const number = NUMBER.test(text) ? Number(text) : NaN;
  if (!Number.isFinite(number)) return undefined;
  const isRounded = INTEGER.test(text) && BigInt(text) !== BigInt(number) && text !== String(number);
  return isRounded ? undefined : number;
}
