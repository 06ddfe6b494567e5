import { concatMap, distinctUntilChanged, EMPTY, expand, from, timer, type Observable } from 'rxjs';
import { hasCode } from '../errors.js';
import type { Projection } from '../projections/define-projection.js';
import type { DeclaredTypes, RowShape } from '../projections/paths/row-shape.js';
import { misfitOf, type KeyType } from '../schemas/json-schema.js';
import { parseJson } from '../values/parse-json.js';
import { fieldOf, isList, isRecord, isScalar, type Scalar } from '../values/plain-data.js';
import { invalid, partsOfKey, type Keyed } from './lookup-range.js';
import type { QueryOptions, WaitOptions } from './query-types.js';
import type { TableLookups } from './table-lookups.js';
import type { TableQueries } from './table-types.js';
import { parseInteger, parseTextWait, type TextQuery } from './text-query.js';
import { readers } from './text-values.js';

/** An index or a table of totals. */
interface Queried {
  readonly layout: Keyed;
  readonly types: DeclaredTypes;
}

/** One path of a key or sort. Its type is absent where the definition does not say what it is. */
export interface KeyPart {
  readonly field: string;
  readonly type: KeyType | undefined;
}

export interface ParsedQuery {
  readonly text: TextQuery;
  readonly key: Scalar[];
  /** Only those that were given. */
  readonly options: QueryOptions;
  /** The computed fields whose values stay as they were given, as their types are not known yet. */
  readonly untyped: readonly string[];
}

const LOOK_AGAIN_MS = 1_000;

/** The paths of the key, then those of the sort. */
export function partsOf({ shape }: Projection, { layout, types }: Queried): KeyPart[] {
  return [...layout.key, ...(layout.sort ?? [])].map((field) => ({ field, type: definedTypeOf(field, shape, types) }));
}

/** Types queries by `types`, the row's JSON Schema or a computed field's stored samples, never by their looks. */
export class TextQueryParser {
  readonly parts: readonly KeyPart[];
  private readonly layout: Keyed;
  /** By computed field, once it has samples. */
  private readonly sampled = new Map<string, readonly KeyType[]>();

  constructor(
    private readonly projection: Projection,
    private readonly definition: Queried,
  ) {
    [this.parts, this.layout] = [partsOf(projection, definition), definition.layout];
  }

  /** A query with `untyped` fields must go through `complete` before it is run. */
  parse(text: TextQuery): ParsedQuery {
    const { layout, parts } = this;
    const untyped: string[] = [];
    const key = partsOfKey(layout, text.key ?? []).map((part, at) => this.read(parts[at], part, untyped));
    const next = parts[key.length];

    const options: Record<string, unknown> = parseTextWait(text);
    if (text.from !== undefined) options.from = this.read(next, text.from, untyped);
    if (text.to !== undefined) options.to = this.read(next, text.to, untyped);
    if (text.prefix !== undefined) {
      const type = next && this.typeOf(next);
      if (type && type !== 'string') throw invalid(layout, `"prefix" needs text, and "${next.field}" is a ${type}`);
      options.prefix = this.read(next, text.prefix, untyped);
    }
    if (text.where !== undefined) options.where = this.readWhere(text.where, untyped);
    if (text.distinct !== undefined) options.distinct = this.readAs('distinct', 'boolean', text.distinct);
    if (text.by !== undefined) options.by = text.by;
    if (text.order !== undefined) options.order = text.order;
    if (text.limit !== undefined) options.limit = parseInteger('limit', text.limit);
    if (text.cursor !== undefined) options.cursor = text.cursor;
    return { text, key, options, untyped };
  }

  /** Looks for samples after the query's own wait, which may bring the first. Without any, no row has a value. */
  async complete(query: ParsedQuery, table: TableQueries, wait: WaitOptions): Promise<ParsedQuery> {
    if (query.untyped.length === 0) return query;
    for (const field of new Set(query.untyped)) {
      const types = await (table as unknown as TableLookups).sampledTypes(field, wait);
      if (types.length > 0) this.sampled.set(field, types);
    }
    return this.parse(query.text);
  }

  /** The completed query, and again whenever it has learnt a type: a live query may begin before the first row. */
  follow(query: ParsedQuery, table: TableQueries, wait: WaitOptions): Observable<ParsedQuery> {
    // An outage is the live query's own to ride out or report.
    const lookAgain = (last: ParsedQuery): Promise<ParsedQuery> =>
      this.complete(last, table, {}).catch((error: unknown) => {
        if (hasCode(error, 'invalid-input')) throw error;
        return last;
      });
    const later = (last: ParsedQuery): Observable<ParsedQuery> =>
      last.untyped.length === 0 ? EMPTY : timer(LOOK_AGAIN_MS).pipe(concatMap(() => lookAgain(last)));
    return from(this.complete(query, table, wait)).pipe(
      expand(later),
      distinctUntilChanged((one, other) => one.untyped.length === other.untyped.length),
    );
  }

  /** Gives the values their types. Whatever else is wrong with the conditions is the lookup's to refuse. */
  private readWhere(json: string, untyped: string[]): unknown {
    const [{ shape }, { layout, types }] = [this.projection, this.definition];
    const owner = `Index "${layout.name}"`;
    const where = parseJson(`${owner}, where`, json);
    if (!isRecord(where)) throw invalid(layout, '"where" must be a JSON object, with a condition for each path');
    return mapValues(where, (condition, field) => {
      shape.checkKeyPath(owner, field, 'invalid-input');
      const part = { field, type: definedTypeOf(field, shape, types) };
      const read = (value: unknown): unknown => (isScalar(value) ? this.read(part, value, untyped) : value);
      if (!isRecord(condition)) return read(condition);
      return mapValues(condition, (operand) => (isList(operand) ? operand.map(read) : read(operand)));
    });
  }

  private read(part: KeyPart | undefined, given: Scalar, untyped: string[]): Scalar {
    // A bound on no part at all is the lookup's to refuse.
    if (!part || given === null) return given;
    const [{ layout }, { field }, type] = [this, part, this.typeOf(part)];
    if (!type && this.projection.shape.computed.includes(field) && !this.sampled.has(field)) {
      untyped.push(field);
      return given;
    }
    if (typeof given !== 'string') {
      const misfit = type && misfitOf(field, [type], given);
      if (misfit) throw invalid(layout, misfit);
      return given;
    }
    if (type) return this.readAs(field, type, given);
    const example = `types: { ${/^\w+$/.test(field) ? field : `'${field}'`}: 'string' }`;
    const remedy = `declare it in the ${layout.sort ? 'index' : 'totals'}, as in ${example}`;
    throw invalid(layout, `the type of "${field}" is unknown, so it cannot be given as text; ${remedy}`);
  }

  private readAs(name: string, type: KeyType, text: string): Scalar {
    const value = readers[type].read(text);
    if (value !== undefined) return value;
    throw invalid(this.layout, `"${name}" must be ${readers[type].expected}, not ${JSON.stringify(text)}`);
  }

  private typeOf({ field, type }: KeyPart): KeyType | undefined {
    return type ?? onlyOf(this.sampled.get(field));
  }
}

function definedTypeOf(path: string, shape: RowShape, types: DeclaredTypes): KeyType | undefined {
  return fieldOf(types, path) ?? onlyOf(shape.typesAt(path));
}

function onlyOf(types: readonly KeyType[] | undefined): KeyType | undefined {
  return types?.length === 1 ? types[0] : undefined;
}

function mapValues(record: Readonly<Record<string, unknown>>, map: (value: unknown, name: string) => unknown): object {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, map(value, name)]));
}
