import type { EventOf, EventSchemas, EventType, RecordedEvent } from '../events/define-events.js';
import type { ObjectSchema, Output } from '../schemas/schema.js';
import type { Frozen, Scalar } from '../values/plain-data.js';
import type { IndexOptions } from './indexes/index-definition.js';
import type { Joined, KnownCopiesOnly } from './joins/join-types.js';
import type { KnownOptionsOnly } from './paths/path-types.js';
import type { TotalsOptions } from './totals/totals-definition.js';

type Id = string | number;

/** A row as paths see it. The results of computed fields are inferred last, so here they stand as any key value. */
export type WithComputed<Row, Names extends string> = [Names] extends [never] ? Row : Row & Record<Names, Scalar>;

export interface ProjectionOptions<
  Events extends EventSchemas,
  Row extends ObjectSchema,
  Handled extends EventType<Events>,
  Indexes,
  Totals = unknown,
  Joins = unknown,
  Names extends string = never,
  Results = unknown,
> {
  readonly name: string;
  /** Raise it when a handler or a computed field changes, and the tables are rebuilt. */
  readonly version: number;
  readonly events: Events;
  /** Reads only the streams `<category>-<id>`, and takes `<id>` as the row's id. */
  readonly category?: string | readonly string[];
  /** The rows that an event changes, in place of the default. */
  readonly id?: (event: EventOf<Events, NoInfer<Handled>>) => Id | readonly Id[] | null | undefined;
  readonly row: Row;
  readonly on: {
    readonly [Type in Handled]: NoInfer<
      (
        row: Frozen<Output<Row>> | null,
        event: RecordedEvent<Type, Output<Events[Type]>>,
        context: { readonly id: string },
      ) => Frozen<Output<Row>> | null
    >;
  };
  /** Fields of other projections' rows, put beside their ids and kept current. Handlers never see them. */
  readonly joins?: Joins & NoInfer<KnownCopiesOnly<Joins>>;
  /** Pure functions of the joined row. Each gives a key value or a list of them, and stands where a path can. */
  readonly computed?: Readonly<Record<Names, unknown>> & {
    readonly [Name in keyof Results]: (row: NoInfer<Frozen<Joined<Output<Row>, Joins>>>) => Results[Name];
  };
  readonly indexes?: Indexes &
    NoInfer<KnownOptionsOnly<WithComputed<Joined<Output<Row>, Joins>, Names>, Indexes, keyof IndexOptions>>;
  /** A count of rows, and exact sums, for each key. */
  readonly totals?: Totals &
    NoInfer<KnownOptionsOnly<WithComputed<Joined<Output<Row>, Joins>, Names>, Totals, keyof TotalsOptions>>;
  /** Commits rows and entries with the events. Built-in log only. */
  readonly inline?: boolean;
  readonly partitions?: number;
  readonly onError?: 'halt' | 'park';
}
