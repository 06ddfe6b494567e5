import type { Observable } from 'rxjs';
import type { Position } from '../log/position.js';
import type { PickEach } from '../projections/joins/join-types.js';
import type { FieldName, FieldValue, PartAt, Where } from '../projections/paths/path-types.js';
import type { Scalar } from '../values/plain-data.js';

export interface WaitOptions {
  /** Answers only once the projection has passed this position, or everything appended before the query began. */
  readonly waitFor?: Position;
  /** The longest wait, in milliseconds. The default is 5,000. */
  readonly timeout?: number;
  readonly signal?: AbortSignal;
}

/** Bounds on the part of the key or sort that follows those given. */
export interface Bounds<Part = Scalar> {
  /** Inclusive. */
  readonly from?: Part;
  /** Exclusive. */
  readonly to?: Part;
  readonly prefix?: [Extract<Part, string>] extends [never] ? never : string;
}

export interface Order {
  readonly order?: 'asc' | 'desc';
}

export interface Paging extends Order {
  /** The default is 100, and the most 10,000. */
  readonly limit?: number;
  /** From the page before. */
  readonly cursor?: string | null;
}

export interface Filtering<Row = unknown> {
  /** Keeps the entries whose rows meet these conditions. A page ends early, with a cursor, after 10,000 entries. */
  readonly where?: Where<Row>;
  /** Gives a row once, at its first entry, also across pages. */
  readonly distinct?: boolean;
}

export type QueryOptions<Part = Scalar, Row = unknown> = WaitOptions & Bounds<Part> & Paging & Filtering<Row>;

export interface Found<Row> {
  readonly id: string;
  readonly row: Row;
}

export interface Page<Item> {
  readonly items: Item[];
  /** `null` once nothing follows. */
  readonly cursor: string | null;
}

export interface KeyCount<Key> {
  readonly key: Key;
  readonly count: number;
}

/** The work that one page of a lookup took. */
export interface Explained<Row> extends Page<Found<Row>> {
  readonly hops: 1 | 2;
  readonly entriesRead: number;
  readonly rowsRead: number;
}

/** The types of some paths' values, as a tuple. */
export type PartsOf<Row, Fields> = Fields extends string
  ? [PartAt<Row, Fields>]
  : Fields extends readonly string[]
    ? { -readonly [At in keyof Fields]: PartAt<Row, Fields[At]> }
    : [];

export type OptionOf<Index, Name extends string> = Index extends { readonly [_ in Name]: infer Value }
  ? Value
  : undefined;

type Leading<Parts> = Parts extends [...infer Before, unknown] ? Readonly<Parts> | Leading<Before> : readonly [];

type Names<Fields> = Fields extends readonly (infer Name)[] ? Name : Fields;

type ScalarFields<Row, Field> = Field extends unknown
  ? NonNullable<FieldValue<Row, Field>> extends readonly unknown[]
    ? never
    : Field
  : never;

/** What a lookup gives of a row: the copied fields, or all of them. */
export type IndexedRow<Row, Index> = Index extends { readonly copy: readonly (infer Copied extends FieldName<Row>)[] }
  ? PickEach<Row, Copied | ScalarFields<Row, Names<OptionOf<Index, 'key'>> | Names<OptionOf<Index, 'sort'>>>>
  : Row;

/** A key as an answer gives it: the value itself, where it has one part. */
export type KeyOf<Parts extends unknown[]> = number extends Parts['length']
  ? Scalar | Scalar[]
  : Parts extends [infer Only]
    ? Only
    : Parts;

export type KeyArgument<Parts extends unknown[]> = number extends Parts['length']
  ? Parts[0] | Readonly<Parts>
  : Parts[0] | Leading<Parts>;

export type NextPart<Parts extends unknown[], Key> = Parts[Key extends readonly unknown[] ? Key['length'] : 1];

/** `Key` is the key's parts, and `All` those followed by the sort's. `Whole` is the row as a `where` sees it. */
export interface IndexQueries<
  Row = unknown,
  Key extends unknown[] = Scalar[],
  All extends unknown[] = Scalar[],
  Whole = unknown,
> {
  list<const Given extends KeyArgument<Key>>(
    key: Given,
    options?: QueryOptions<NextPart<All, Given>, Whole>,
  ): Promise<Page<Found<Row>>>;
  /** One hop whatever the index copies, unless `where` or `distinct` needs the rows. */
  ids<const Given extends KeyArgument<Key>>(
    key: Given,
    options?: QueryOptions<NextPart<All, Given>, Whole>,
  ): Promise<Page<string>>;
  /** Counts entries: a row with two matching array elements counts twice, unless `distinct` is set. */
  count<const Given extends KeyArgument<Key>>(
    key: Given,
    options?: WaitOptions & Bounds<NextPart<All, Given>> & Filtering<Whole>,
  ): Promise<number>;
  /** The distinct keys, each with its count of entries. */
  keys<const Given extends KeyArgument<Key> = []>(
    key?: Given,
    options?: WaitOptions & Bounds<NextPart<Key, Given>> & Paging,
  ): Promise<Page<KeyCount<KeyOf<Key>>>>;
  iterate<const Given extends KeyArgument<Key>>(
    key: Given,
    options?: WaitOptions & Bounds<NextPart<All, Given>> & Order & Filtering<Whole>,
  ): AsyncIterable<Found<Row>>;
  /** The page now, and again whenever it has changed. */
  watch<const Given extends KeyArgument<Key>>(
    key: Given,
    options?: QueryOptions<NextPart<All, Given>, Whole>,
  ): Observable<Page<Found<Row>>>;
  /** `list`, with what it read. */
  explain<const Given extends KeyArgument<Key>>(
    key: Given,
    options?: QueryOptions<NextPart<All, Given>, Whole>,
  ): Promise<Explained<Row>>;
}

export interface UniqueIndexQueries<
  Row = unknown,
  Key extends unknown[] = Scalar[],
  All extends unknown[] = Scalar[],
  Whole = unknown,
> extends IndexQueries<Row, Key, All, Whole> {
  /** Fails with `duplicate-key` if two rows share the key. */
  get(
    key: Readonly<Key> | (1 extends Key['length'] ? Key[0] : never),
    options?: WaitOptions,
  ): Promise<Found<Row> | undefined>;
}
