import type { Aggregate, Merged } from '../commands/define-aggregate.js';
import type { Dispatched } from '../commands/dispatch-options.js';
import type { Loader } from '../commands/loader.js';
import type { EventSchemas, EventType, RecordedEvent } from '../events/define-events.js';
import type { Metadata } from '../log/event-log.js';
import type { Queries } from '../queries/queries.js';
import type { Output } from '../schemas/schema.js';

export interface ReactionOptions<
  Events extends EventSchemas,
  Handled extends EventType<Events>,
  Aggregates extends Aggregate,
  Needs,
> {
  readonly name: string;
  readonly events: Events;
  /** Only the streams `<category>-<id>`. Left out, every stream. */
  readonly category?: string | readonly string[];
  /** Whose commands it may send. */
  readonly aggregates?: readonly Aggregates[];
  /** Only types what it needs beyond their services: `(services: { mail: Mailer }) => services`. */
  readonly services?: (services: Needs) => unknown;
  readonly on: {
    readonly [Type in Handled]: NoInfer<
      (
        event: RecordedEvent<Type, Output<Events[Type]>>,
        context: ReactionContext<Merged<Aggregates, 'commands'>, Merged<Aggregates, 'services'> & Needs>,
      ) => unknown
    >;
  };
  /** Where a new reaction, or a new type in one, starts. The default is `'end'`, which also skips imported events. */
  readonly start?: 'end' | 'beginning';
  /** How many streams it works on at once. The default is 64. */
  readonly concurrency?: number;
  /** The longest that one try may take, in milliseconds. The default is 30,000. */
  readonly timeout?: number;
  /** How often an event is tried before its stream is parked. The default is 10. */
  readonly attempts?: number;
}

export interface SendOptions {
  /** Tells this send from the handler's others of the same command. The default is its count among those. */
  readonly key?: string | number;
  /** Stored with each of the command's events, beside the correlation and causation ids. */
  readonly metadata?: Metadata;
}

export interface ScheduleOptions extends SendOptions {
  readonly at: Date;
}

export interface ReactionContext<Commands = Record<string, unknown>, Services = unknown> {
  /** Sends a command exactly once. A later try of the handler gets the first outcome, also a rejection. */
  readonly dispatch: <Name extends keyof Commands & string>(
    name: Name,
    input: Commands[Name],
    options?: SendOptions,
  ) => Promise<Dispatched>;
  /** Sets a timer that sends a command once, at or soon after a time. Resolves once the timer is durable. */
  readonly schedule: <Name extends keyof Commands & string>(
    name: Name,
    input: Commands[Name],
    options: ScheduleOptions,
  ) => Promise<void>;
  readonly load: Loader['load'];
  readonly query: Queries['of'];
  /** What was given to `createApp`. */
  readonly services: Services;
  /** A UUID that is the same on every try at this event. Give it to other systems as their idempotency key. */
  readonly key: string;
  /** Aborts when this try times out, or the app closes without waiting any longer. */
  readonly signal: AbortSignal;
}
