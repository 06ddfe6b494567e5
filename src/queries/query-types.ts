import type { Observable } from 'rxjs';
import type { Position } from '../log/position.js';
import type { FieldName, FieldValue, KeyPart } from '../projections/index-definition.js';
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

export type QueryOptions<Part = Scalar> = WaitOptions & Bounds<Part> & Paging;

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

type Part<Value> = unknown extends Value ? Scalar : KeyPart<Value>;

/** The types of some fields' values, as a tuple. */
type PartsOf<Row, Fields> = Fields extends string
  ? [Part<FieldValue<Row, Fields>>]
  : Fields extends readonly string[]
    ? { -readonly [At in keyof Fields]: Part<FieldValue<Row, Fields[At]>> }
    : [];

type OptionOf<Index, Name extends string> = Index extends { readonly [_ in Name]: infer Value } ? Value : undefined;

type Leading<Parts> = Parts extends [...infer Before, unknown] ? Readonly<Parts> | Leading<Before> : readonly [];

type Names<Fields> = Fields extends readonly (infer Name)[] ? Name : Fields;

type ScalarFields<Row, Field> = Field extends unknown
  ? NonNullable<FieldValue<Row, Field>> extends readonly unknown[]
    ? never
    : Field
  : never;

type PickEach<Row, Field> = Row extends unknown
  ? { [Name in keyof Row as Name extends Field ? Name : never]: Row[Name] }
  : never;

/** What a lookup gives of a row: the copied fields, or all of them. */
export type IndexedRow<Row, Index> = Index extends { readonly copy: readonly (infer Copied extends FieldName<Row>)[] }
  ? PickEach<Row, Copied | ScalarFields<Row, Names<OptionOf<Index, 'key'>> | Names<OptionOf<Index, 'sort'>>>>
  : Row;

type WholeKey<Parts> = Parts extends [infer Only] ? Only : Parts;

type KeyArgument<Parts extends unknown[]> = number extends Parts['length']
  ? Parts[0] | Readonly<Parts>
  : Parts[0] | Leading<Parts>;

type NextPart<Parts extends unknown[], Key> = Parts[Key extends readonly unknown[] ? Key['length'] : 1];

/** `Key` is the key's parts, and `All` those followed by the sort's. */
export interface IndexQueries<Row = unknown, Key extends unknown[] = Scalar[], All extends unknown[] = Scalar[]> {
  list<const Given extends KeyArgument<Key>>(
    key: Given,
    options?: QueryOptions<NextPart<All, Given>>,
  ): Promise<Page<Found<Row>>>;
  /** One hop whatever the index copies, as no row is read. */
  ids<const Given extends KeyArgument<Key>>(
    key: Given,
    options?: QueryOptions<NextPart<All, Given>>,
  ): Promise<Page<string>>;
  /** Counts entries: a row with two matching array elements counts twice. */
  count<const Given extends KeyArgument<Key>>(
    key: Given,
    options?: WaitOptions & Bounds<NextPart<All, Given>>,
  ): Promise<number>;
  /** The distinct keys, each with its count of entries. */
  keys<const Given extends KeyArgument<Key> = []>(
    key?: Given,
    options?: QueryOptions<NextPart<Key, Given>>,
  ): Promise<Page<KeyCount<number extends Key['length'] ? Scalar | Scalar[] : WholeKey<Key>>>>;
  iterate<const Given extends KeyArgument<Key>>(
    key: Given,
    options?: WaitOptions & Bounds<NextPart<All, Given>> & Order,
  ): AsyncIterable<Found<Row>>;
  /** The page now, and again whenever it has changed. */
  watch<const Given extends KeyArgument<Key>>(
    key: Given,
    options?: QueryOptions<NextPart<All, Given>>,
  ): Observable<Page<Found<Row>>>;
  /** `list`, with what it read. */
  explain<const Given extends KeyArgument<Key>>(
    key: Given,
    options?: QueryOptions<NextPart<All, Given>>,
  ): Promise<Explained<Row>>;
}

export interface UniqueIndexQueries<
  Row = unknown,
  Key extends unknown[] = Scalar[],
  All extends unknown[] = Scalar[],
> extends IndexQueries<Row, Key, All> {
  /** Fails with `duplicate-key` if two rows share the key. */
  get(
    key: Readonly<Key> | (1 extends Key['length'] ? Key[0] : never),
    options?: WaitOptions,
  ): Promise<Found<Row> | undefined>;
}

type QueriesOf<Row, Index, Key extends unknown[], Sort extends unknown[]> = Index extends { readonly unique: true }
  ? UniqueIndexQueries<IndexedRow<Row, Index>, Key, [...Key, ...Sort]>
  : IndexQueries<IndexedRow<Row, Index>, Key, [...Key, ...Sort]>;

type AsTuple<Parts> = Parts extends unknown[] ? Parts : never;

export interface TableQueries<Row = unknown, Indexes = unknown> {
  get(id: string | number, options?: WaitOptions): Promise<Found<Row> | undefined>;
  /** Every row, in the order of their ids. */
  scan(options?: WaitOptions): AsyncIterable<Found<Row>>;
  readonly index: unknown extends Indexes
    ? Readonly<Record<string, UniqueIndexQueries<Row>>>
    : {
        readonly [Name in keyof Indexes]: QueriesOf<
          Row,
          Indexes[Name],
          AsTuple<PartsOf<Row, OptionOf<Indexes[Name], 'key'>>>,
          AsTuple<PartsOf<Row, OptionOf<Indexes[Name], 'sort'>>>
        >;
      };
}
