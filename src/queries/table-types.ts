import type { OrAnyEvent } from '../events/define-events.js';
import type { HistoryOptions, HistoryPageOptions, HistoryStep } from '../history/row-history.js';
import type { Frozen } from '../values/plain-data.js';
import type {
  Found,
  IndexedRow,
  IndexQueries,
  OptionOf,
  Page,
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

type StepOf<Own, Event> = HistoryStep<Frozen<Own>, OrAnyEvent<Event>>;

export interface TableQueries<
  Row = unknown,
  Indexes = unknown,
  Totals = unknown,
  Computed = unknown,
  Own = unknown,
  Event = unknown,
> {
  get(id: string | number, options?: WaitOptions): Promise<Found<Row> | undefined>;
  /** Every row, in the order of their ids. */
  scan(options?: WaitOptions): AsyncIterable<Found<Row>>;
  /** Each event of a row, with the row before and after it. With an `id` function, this reads the whole log. */
  history(id: string | number, options?: HistoryOptions): AsyncIterable<StepOf<Own, Event>>;
  /** The same, a page at a time. */
  historyPage(id: string | number, options?: HistoryPageOptions): Promise<Page<StepOf<Own, Event>>>;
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
