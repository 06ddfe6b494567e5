import { z } from 'zod';
import { IndexTableError } from '../errors.js';
import type { Metadata } from '../log/event-log.js';
import type { Position } from '../log/position.js';
import { anObject, aSchema, checkNames, checkOptions, checkValue, optionsOf } from '../schemas/check-options.js';
import type { Input, Output, Schema } from '../schemas/schema.js';
import type { Frozen } from '../values/plain-data.js';
import { isReserved } from './names.js';

export type EventSchemas = Readonly<Record<string, Schema>>;

export type EventType<Events extends EventSchemas> = keyof Events & string;

/** An event as a handler sees it. */
export interface RecordedEvent<Type extends string = string, Data = unknown> {
  readonly type: Type;
  readonly data: Data;
  readonly stream: string;
  /** The stream's name without its category: `u7` for `user-u7`. */
  readonly streamId: string;
  readonly revision: number;
  readonly position: Position;
  readonly recordedAt: Date;
  readonly metadata: Metadata;
}

export type EventOf<Events extends EventSchemas, Type extends EventType<Events> = EventType<Events>> = {
  [Each in Type]: RecordedEvent<Each, Output<Events[Each]>>;
}[Type];

/** A definition's events, or any event where its type does not tell which. */
export type OrAnyEvent<Event> = unknown extends Event ? RecordedEvent : Event;

/** In a list of events, TypeScript gives a `{}` the other events' fields as `undefined`, which `never` would refuse. */
type OrEmpty<Data> = Data extends Record<string, never> ? Record<string, undefined> : Data;

/** An event as `decide` returns it. */
export type DecidedEvent<Events extends EventSchemas = EventSchemas> = {
  [Type in EventType<Events>]: { readonly type: Type; readonly data: Frozen<OrEmpty<Input<Events[Type]>>> };
}[EventType<Events>];

/** Types that the log may hold, though the code no longer declares them. */
export interface FormerTypes<Type extends string = string> {
  /** From a stored name to today's. */
  readonly renamed?: Readonly<Record<string, Type>>;
  /** Types that mean nothing to any state or row. */
  readonly ignored?: readonly string[];
}

/** A type as the code has it today. */
export interface DeclaredType {
  readonly type: string;
  readonly schema: Schema;
}

/** Each call has a symbol of its own, so that `{ ...userEvents, ...orderEvents }` keeps the former types of both. */
const FORMER_TYPES = 'indextable.formerTypes';

const expected = optionsOf({
  renamed: anObject.optional(),
  ignored: z.array(z.string()).optional().describe('a list of types'),
});

/** Names the event types, each with the schema of its data. */
export function defineEvents<Events extends EventSchemas>(
  schemas: Events,
  former?: FormerTypes<EventType<NoInfer<Events>>>,
): Events {
  checkValue('defineEvents', 'schemas', schemas, anObject);
  if (former !== undefined) checkOptions('defineEvents', former, expected);
  const events = former ? { ...schemas, [Symbol(FORMER_TYPES)]: former } : schemas;
  checkEvents('defineEvents', events);
  return events;
}

const knownTypes = new WeakMap<EventSchemas, ReadonlyMap<string, DeclaredType | 'ignored'>>();

/** What the code makes of each name that it knows in the log. */
export function storedTypesOf(events: EventSchemas): ReadonlyMap<string, DeclaredType | 'ignored'> {
  const known = knownTypes.get(events);
  if (known) return known;
  const types = new Map<string, DeclaredType | 'ignored'>(
    Object.entries(events).map(([type, schema]) => [type, { type, schema }]),
  );
  const add = (name: string, meaning: DeclaredType | 'ignored'): void => {
    if ((types.get(name) ?? meaning) === meaning) return void types.set(name, meaning);
    const problem = `the type "${name}" can be only one of declared, renamed and ignored`;
    throw new IndexTableError('invalid-definition', `defineEvents: ${problem}`);
  };
  for (const symbol of Object.getOwnPropertySymbols(events).filter((each) => each.description === FORMER_TYPES)) {
    const { renamed = {}, ignored = [] } = Reflect.get(events, symbol) as FormerTypes;
    checkNames('defineEvents, renamed', 'event type', Object.values(renamed), Object.keys(events));
    for (const [name, type] of Object.entries(renamed)) add(name, types.get(type) as DeclaredType);
    for (const name of ignored) add(name, 'ignored');
  }
  knownTypes.set(events, types);
  return types;
}

export function checkEvents(owner: string, schemas: EventSchemas): void {
  for (const [type, schema] of Object.entries(schemas)) {
    checkValue(owner, type, schema, aSchema);
    if (type === '' || isReserved(type)) {
      throw new IndexTableError('invalid-definition', `${owner}: the type "${type}" is empty or reserved`);
    }
  }
  storedTypesOf(schemas);
}
