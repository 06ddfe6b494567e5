import type { Aggregate, Merged } from '../commands/define-aggregate.js';
import type { DeclaredType, EventSchemas, EventType, RecordedEvent } from '../events/define-events.js';
import { sourcesOf } from '../events/handlers.js';
import {
  aFunction,
  aListFrom,
  aName,
  anObject,
  aWholeNumber,
  checkOptions,
  namesOf,
  oneOf,
  optionsOf,
  someNames,
} from '../schemas/check-options.js';
import { listOf } from '../values/plain-data.js';
import type { ReactionContext, ReactionOptions } from './reaction-types.js';
import { ANY_CATEGORY, type Subject } from './subjects.js';

type Handler = (event: RecordedEvent, context: ReactionContext) => unknown;

/** A checked definition. Its type parameter serves `createApp` alone. */
export interface Reaction<Services = unknown> {
  readonly name: string;
  readonly events: EventSchemas;
  readonly categories: readonly string[];
  /** By the types' names in the log. */
  readonly handlers: ReadonlyMap<string, DeclaredType & { readonly source: Handler }>;
  readonly subjects: readonly Subject[];
  /** The names of those that it may send. */
  readonly commands: readonly string[];
  readonly start: 'end' | 'beginning';
  readonly concurrency: number;
  readonly timeout: number;
  readonly attempts: number;
  readonly '~types'?: { readonly services: Services };
}

/** Without `~needs`, a list of reactions would take the type of the one that needs least, and hide the rest. */
type ReactionNeeding<Services> = Reaction<Services> & { readonly '~needs'?: (services: Services) => void };

const expected = optionsOf({
  name: aName,
  events: anObject,
  category: someNames.optional(),
  aggregates: aListFrom('defineAggregate', 'rules'),
  services: aFunction.optional(),
  on: anObject,
  start: oneOf('end', 'beginning').optional(),
  concurrency: aWholeNumber(1, 1_000).optional(),
  timeout: aWholeNumber(1, 86_400_000).optional(),
  attempts: aWholeNumber(1).optional(),
});

/** Declares what to do when events happen: call other systems, send commands and set timers. */
export function defineReaction<
  Events extends EventSchemas,
  Handled extends EventType<Events>,
  Aggregates extends Aggregate = never,
  Needs = unknown,
>(
  options: ReactionOptions<Events, Handled, Aggregates, Needs>,
): ReactionNeeding<Merged<Aggregates, 'services'> & Needs> {
  const owner = `Reaction "${options?.name}"`;
  checkOptions(owner, options, expected);
  const { name, events, aggregates = [], start = 'end', concurrency = 64, timeout = 30_000, attempts = 10 } = options;
  const categories = listOf(options.category);
  const handlers = sourcesOf<Handler>(owner, options.on, events);
  const subjects = (categories.length > 0 ? categories : [ANY_CATEGORY]).flatMap((category) =>
    [...handlers.keys()].map((type) => ({ category, type })),
  );
  const commands = aggregates.flatMap((aggregate) => namesOf(aggregate.commands));
  return { name, events, categories, handlers, subjects, commands, start, concurrency, timeout, attempts };
}
