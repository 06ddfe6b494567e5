import { once } from '../async/once.js';
import { IndexTableError } from '../errors.js';
import type { EventOf, EventSchemas, EventType, RecordedEvent } from '../events/define-events.js';
import { codeOf, handlersOf, type Handling } from '../events/handlers.js';
import { limits } from '../limits.js';
import {
  aBoolean,
  aFunction,
  aName,
  anObject,
  aSchema,
  aWholeNumber,
  checkOptions,
  oneOf,
  optionsOf,
  someNames,
} from '../schemas/check-options.js';
import { digestOfCode } from '../schemas/code-digest.js';
import type { ObjectSchema, Output, Schema } from '../schemas/schema.js';
import { listOf, type Frozen } from '../values/plain-data.js';
import { fingerprintsOf, type Fingerprints } from './fingerprint.js';
import { defineIndex, type IndexDefinition, type IndexOptions, type KnownOptionsOnly } from './index-definition.js';

type Id = string | number;

export interface ProjectionOptions<
  Events extends EventSchemas,
  Row extends ObjectSchema,
  Handled extends EventType<Events>,
  Indexes,
> {
  readonly name: string;
  /** Raise it when a handler changes, and the tables are rebuilt. */
  readonly version: number;
  readonly events: Events;
  /** Reads only the streams `<category>-<id>`, and takes `<id>` as the row's id. */
  readonly category?: string | readonly string[];
  /** The rows that an event changes, in place of the default. */
  readonly id?: (event: EventOf<Events, NoInfer<Handled>>) => Id | readonly Id[] | null | undefined;
  readonly row: Row;
  readonly on: {
    readonly [Type in Handled]: (
      row: Frozen<Output<Row>> | null,
      event: RecordedEvent<Type, Output<Events[Type]>>,
      context: { readonly id: string },
    ) => Frozen<Output<Row>> | null;
  };
  readonly indexes?: Indexes & NoInfer<KnownOptionsOnly<Output<Row>, Indexes>>;
  /** Commits rows and entries with the events. Built-in log only. */
  readonly inline?: boolean;
  readonly partitions?: number;
  readonly onError?: 'halt' | 'park';
}

/** A checked definition. Its type parameters serve `app.query` alone. */
export interface Projection<Row = unknown, Indexes = unknown> extends Fingerprints {
  readonly name: string;
  readonly version: number;
  readonly events: EventSchemas;
  readonly categories: readonly string[];
  readonly id: ((event: RecordedEvent) => unknown) | undefined;
  readonly row: Schema;
  readonly handlers: ReadonlyMap<string, Handling<{ readonly id: string }>>;
  /** Of the code that decides its rows. */
  readonly digest: () => string;
  readonly indexes: ReadonlyMap<string, IndexDefinition>;
  readonly inline: boolean;
  readonly partitions: number;
  readonly onError: 'halt' | 'park';
  readonly '~types'?: { readonly row: Row; readonly indexes: Indexes };
}

const expected = optionsOf({
  name: aName,
  version: aWholeNumber(0),
  events: anObject,
  category: someNames.optional(),
  id: aFunction.optional(),
  row: aSchema,
  on: anObject,
  indexes: anObject.optional(),
  inline: aBoolean.optional(),
  partitions: aWholeNumber(1, limits.partitions).optional(),
  onError: oneOf('halt', 'park').optional(),
});

/** Declares a table as a pure fold over events, and the indexes to keep on it. */
export function defineProjection<
  Events extends EventSchemas,
  Row extends ObjectSchema,
  Handled extends EventType<Events>,
  const Indexes extends Readonly<Record<string, IndexOptions<Output<Row>>>> = Record<never, never>,
>(options: ProjectionOptions<Events, Row, Handled, Indexes>): Projection<Output<Row>, Indexes> {
  const owner = `Projection "${options?.name}"`;
  checkOptions(owner, options, expected);
  const { name, version, events, row, inline = false, partitions = 1, onError = 'halt' } = options;
  const handlers: Projection['handlers'] = handlersOf(owner, 'row', options.on, events);
  if (inline && onError === 'park') {
    throw new IndexTableError('invalid-definition', `${owner}: an inline failure fails its command, so nothing parks`);
  }

  const indexes = Object.entries((options.indexes ?? {}) as Record<string, IndexOptions>).map(
    ([index, declared]) => [index, defineIndex(`${owner}, index "${index}"`, index, declared, row)] as const,
  );
  const definition = {
    name,
    version,
    events,
    row,
    handlers,
    digest: once(() => digestOfCode(codeOf(handlers), options.id, row)),
    inline,
    partitions,
    onError,
    categories: listOf(options.category),
    id: options.id as Projection['id'],
    indexes: new Map(indexes),
  };
  return { ...definition, ...fingerprintsOf(definition) };
}

export function layoutsOf(projection: Projection): IndexDefinition['layout'][] {
  return [...projection.indexes.values()].map((index) => index.layout);
}
