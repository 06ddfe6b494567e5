import { once } from '../async/once.js';
import { IndexTableError } from '../errors.js';
import type { DecidedEvent, EventOf, EventSchemas, EventType, RecordedEvent } from '../events/define-events.js';
import { codeOf, handlersOf, type Handling } from '../events/handlers.js';
import type { Metadata } from '../log/event-log.js';
import { IndexTable } from '../projections/indexes/index-table.js';
import type { KeyPath } from '../projections/paths/path-types.js';
import { RowShape } from '../projections/paths/row-shape.js';
import {
  aBoolean,
  aFunction,
  aName,
  anObject,
  aSchema,
  aWholeNumber,
  checkDistinct,
  checkOptions,
  checkValue,
  namesOf,
  optionsOf,
  someNames,
} from '../schemas/check-options.js';
import { digestOfCode } from '../schemas/code-digest.js';
import { jsonSchemaOf } from '../schemas/json-schema.js';
import type { Input, ObjectSchema, Output, Schema } from '../schemas/schema.js';
import { listOf, type Fields, type Frozen } from '../values/plain-data.js';

export interface AggregateOptions<
  Events extends EventSchemas,
  State extends ObjectSchema,
  Handled extends EventType<Events>,
> {
  /** Its streams are `<name>-<id>`. */
  readonly name: string;
  readonly events: Events;
  readonly state: State;
  readonly on: {
    readonly [Type in Handled]: NoInfer<
      (
        state: Frozen<Output<State>> | null,
        event: RecordedEvent<Type, Output<Events[Type]>>,
      ) => Frozen<Output<State>> | null
    >;
  };
  /** Keys that no two streams may hold at once. */
  readonly unique?: Readonly<Record<string, UniqueOptions<KeyPath<Output<State>>>>>;
  /** Turns stored snapshots on. Raising it drops them, and so does any sign that the code has changed. */
  readonly snapshotVersion?: number;
}

export interface UniqueOptions<Field = string> {
  readonly key: Field | readonly Field[];
  readonly caseless?: boolean;
}

export interface DecideContext<Services = unknown> {
  readonly now: Date;
  /** What was given to `createApp`. */
  readonly services: Services;
  /** What will be stored with the command's events. */
  readonly metadata: Metadata;
  /** Aborts when the command times out, its caller gives up, or the app closes. */
  readonly signal: AbortSignal;
}

export interface CommandOptions<Events extends EventSchemas, State, InputSchema extends Schema, Services> {
  readonly input: InputSchema;
  readonly id: (input: Output<InputSchema>) => string | number;
  /** Runs again after a conflict, so it should only read. */
  readonly decide: (
    state: Frozen<State> | null,
    input: Output<InputSchema>,
    context: DecideContext<Services>,
  ) => readonly DecidedEvent<Events>[] | Promise<readonly DecidedEvent<Events>[]>;
}

export interface Command {
  readonly name: string;
  readonly input: Schema;
  readonly id: (input: unknown) => unknown;
  readonly decide: (state: Fields | null, input: unknown, context: DecideContext) => unknown;
}

/** A checked definition. Its type parameters serve `app.dispatch`, `app.load` and `app.read` alone. */
export interface Aggregate<State = unknown, Commands = unknown, Services = unknown, Event = unknown> {
  readonly name: string;
  readonly events: EventSchemas;
  readonly state: Schema;
  readonly handlers: ReadonlyMap<string, Handling<void>>;
  /** Of the code that decides its states and their keys. */
  readonly digest: () => string;
  /** A rule's keys are those that an index of the same layout would give the state. */
  readonly rules: readonly IndexTable[];
  readonly snapshotVersion: number | undefined;
  readonly commands: readonly Command[];
  readonly '~types'?: {
    readonly state: State;
    readonly commands: Commands;
    readonly services: Services;
    readonly event: Event;
  };
}

/** One type parameter of every definition in a union, intersected. */
export type Merged<Definitions, Part extends 'commands' | 'services'> = (
  Definitions extends { readonly '~types'?: Record<Part, infer Each> } ? (part: Each) => void : never
) extends (part: infer All) => void
  ? All
  : never;

export interface AggregateBuilder<Events extends EventSchemas, State, Commands, Services> extends Aggregate<
  State,
  Commands,
  Services,
  EventOf<Events>
> {
  /** The same aggregate with one more command. */
  command<Name extends string, InputSchema extends Schema, Needs = unknown>(
    name: Name,
    options: CommandOptions<Events, State, InputSchema, Needs>,
  ): AggregateBuilder<Events, State, Commands & Record<Name, Input<InputSchema>>, Services & Needs>;
}

const expected = optionsOf({
  name: aName
    .regex(/^\w+$/)
    .describe(
      'at most 60 letters, digits and underscores, with no hyphen: that ends the name in a stream such as "user-u7"',
    ),
  events: anObject,
  state: aSchema,
  on: anObject,
  unique: anObject.optional(),
  snapshotVersion: aWholeNumber(0).optional(),
});
const expectedOfCommand = optionsOf({ input: aSchema, id: aFunction, decide: aFunction });
const expectedOfRule = optionsOf({ key: someNames, caseless: aBoolean.optional() });

/** Declares a kind of stream, and the state that its commands decide on. */
export function defineAggregate<
  Events extends EventSchemas,
  State extends ObjectSchema,
  Handled extends EventType<Events>,
>(options: AggregateOptions<Events, State, Handled>): AggregateBuilder<Events, Output<State>, unknown, unknown> {
  const owner = `Aggregate "${options?.name}"`;
  checkOptions(owner, options, expected);
  const { name, events, state, snapshotVersion } = options;
  const handlers = handlersOf<void>(owner, 'state', options.on, events);
  const rules = Object.entries(options.unique ?? {}).map(([rule, declared]) =>
    defineRule(owner, rule, declared, state),
  );
  const digest = once(() =>
    digestOfCode(
      codeOf(handlers),
      state,
      rules.map(({ layout }) => layout),
    ),
  );
  return builderOf({ name, events, state, handlers, digest, rules, snapshotVersion, commands: [] });
}

/** Refuses a command. The caller gets an error with the code `rejected` and this reason as its message. */
export function reject(reason: string): never {
  throw new IndexTableError('rejected', reason);
}

function builderOf<Events extends EventSchemas, State, Commands, Services>(
  aggregate: Omit<Aggregate, '~types'>,
): AggregateBuilder<Events, State, Commands, Services> {
  return {
    ...aggregate,
    command(name, options) {
      checkValue(`Command "${name}"`, 'name', name, aName);
      checkOptions(`Command "${name}"`, options, expectedOfCommand);
      const commands = [...aggregate.commands, { name, ...options } as Command];
      checkDistinct(`Aggregate "${aggregate.name}"`, 'command', namesOf(commands));
      return builderOf({ ...aggregate, commands });
    },
  };
}

function defineRule(aggregate: string, name: string, options: UniqueOptions, state: Schema): IndexTable {
  const owner = `${aggregate}, unique rule "${name}"`;
  checkOptions(owner, options, expectedOfRule);
  const key = listOf(options.key);
  const shape = new RowShape(jsonSchemaOf(state, 'output'));
  for (const path of key) shape.checkKeyPath(owner, path);
  return new IndexTable({ name, key, caseless: options.caseless ?? false, sort: [], where: [], copy: 'keys' });
}
