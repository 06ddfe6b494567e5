import { anObject, aSchema, checkOptions } from '../data/check-options.js';
import type { Input, Output, Schema } from '../data/schema.js';
import { IndexTableError } from '../errors.js';
import type { Metadata } from '../log/event-log.js';
import type { Position } from '../log/position.js';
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

/** In a list of events, TypeScript gives a `{}` the other events' fields as `undefined`, which `never` would refuse. */
type OrEmpty<Data> = Data extends Record<string, never> ? Record<string, undefined> : Data;

/** An event as `decide` returns it. */
export type DecidedEvent<Events extends EventSchemas = EventSchemas> = {
  [Type in EventType<Events>]: { readonly type: Type; readonly data: OrEmpty<Input<Events[Type]>> };
}[EventType<Events>];

/** Names the event types, each with the schema of its data. */
export function defineEvents<Events extends EventSchemas>(schemas: Events): Events {
  checkOptions('defineEvents', { schemas }, { schemas: anObject });
  checkEvents('defineEvents', schemas);
  return schemas;
}

export function checkEvents(owner: string, schemas: EventSchemas): void {
  for (const [type, schema] of Object.entries(schemas)) {
    checkOptions(owner, { [type]: schema }, { [type]: aSchema });
    if (type === '' || isReserved(type)) {
      throw new IndexTableError('invalid-definition', `${owner}: the type "${type}" is empty or reserved`);
    }
  }
}
