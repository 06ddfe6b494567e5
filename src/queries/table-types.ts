import type {
  Found,
  IndexedRow,
  IndexQueries,
  OptionOf,
  PartsOf,
  UniqueIndexQueries,
  WaitOptions,
} from './query-types.js';
import type { TotalsQueries } from './totals-types.js';

type PartsAt<Row, Table, Option extends string> =
  PartsOf<Row, OptionOf<Table, Option>> extends infer Parts extends unknown[] ? Parts : never;

/** A row as paths see it. */
type WithResults<Row, Computed> = [keyof Computed] extends [never] ? Row : Row & Computed;

type IndexQueriesOf<Row, Whole, Index, Key extends unknown[] = PartsAt<Whole, Index, 'key'>> = Index extends {
  readonly unique: true;
}
  ? UniqueIndexQueries<IndexedRow<Row, Index>, Key, [...Key, ...PartsAt<Whole, Index, 'sort'>], Whole>
  : IndexQueries<IndexedRow<Row, Index>, Key, [...Key, ...PartsAt<Whole, Index, 'sort'>], Whole>;

type SummedIn<Totals> = Totals extends { readonly sum: readonly (infer Path extends string)[] } ? Path : never;

export interface TableQueries<Row = unknown, Indexes = unknown, Totals = unknown, Computed = unknown> {
  get(id: string | number, options?: WaitOptions): Promise<Found<Row> | undefined>;
  /** Every row, in the order of their ids. */
  scan(options?: WaitOptions): AsyncIterable<Found<Row>>;
  readonly index: unknown extends Indexes
    ? Readonly<Record<string, UniqueIndexQueries<Row>>>
    : { readonly [Name in keyof Indexes]: IndexQueriesOf<Row, WithResults<Row, Computed>, Indexes[Name]> };
  readonly totals: unknown extends Totals
    ? Readonly<Record<string, TotalsQueries>>
    : {
        readonly [Name in keyof Totals]: TotalsQueries<
          PartsAt<WithResults<Row, Computed>, Totals[Name], 'key'>,
          SummedIn<Totals[Name]>
        >;
      };
}
