import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { decide } from '../commands/decide.js';
import type { Aggregate, AggregateBuilder, Command } from '../commands/define-aggregate.js';
import { parseInput } from '../commands/parse-input.js';
import { EMPTY_STREAM, evolve } from '../commands/stream-state.js';
import { hasCode } from '../errors.js';
import type { DecidedEvent, EventSchemas } from '../events/define-events.js';
import { toJson } from '../events/to-json.js';
import type { LogEvent, Metadata } from '../log/event-log.js';
import { toPosition } from '../log/position.js';
import { findNamed } from '../schemas/check-options.js';
import { EventChecker } from '../transfer/event-checker.js';
import type { PortableEvent } from '../transfer/portable-event.js';
import { asStored } from './as-stored.js';

export interface CommandContext<Services> {
  readonly now?: Date;
  readonly services?: Services;
  readonly metadata?: Metadata;
}

/** An event in today's shape or, with its `version`, as it was stored in an earlier one. */
export type PastEvent<Events extends EventSchemas> = Pick<PortableEvent, 'recordedAt' | 'metadata'> &
  (DecidedEvent<Events> | { readonly type: string; readonly data: unknown; readonly version: number });

export interface CommandScenario<Events extends EventSchemas, Commands, Services> {
  when<Name extends keyof Commands & string>(
    command: Name,
    input: Commands[Name],
    context?: CommandContext<Services>,
  ): CommandOutcome<Events>;
}

export interface CommandOutcome<Events extends EventSchemas> {
  thenEvents(expected: readonly DecidedEvent<Events>[]): Promise<void>;
  thenRejected(reason?: string | RegExp): Promise<void>;
}

/** Tests a command on one stream's history, with no store. Unique rules span streams, so they need `createTestApp`. */
export function givenStream<Events extends EventSchemas, State, Commands, Services>(
  aggregate: AggregateBuilder<Events, State, Commands, Services>,
  history: readonly PastEvent<NoInfer<Events>>[] = [],
): CommandScenario<Events, Commands, Services> {
  return {
    when: (name, input, context = {}) => ({
      async thenEvents(expected) {
        const events = asJson(expected);
        const { outcome, decided } = await run(aggregate, history, name, input, context);
        // A test need not spell out the defaults that storing fills in, some of which it could not foresee.
        if (!isDeepStrictEqual(decided, events)) assert.deepEqual(outcome, { events });
      },
      async thenRejected(reason = /(?:)/) {
        const { outcome } = await run(aggregate, history, name, input, context);
        if (typeof reason !== 'string' && 'rejected' in outcome) assert.match(outcome.rejected, reason);
        else assert.deepEqual(outcome, { rejected: reason });
      },
    }),
  };
}

async function run(
  aggregate: Aggregate,
  history: readonly PastEvent<EventSchemas>[],
  name: string,
  given: unknown,
  { now = new Date(), services, metadata }: CommandContext<unknown>,
): Promise<{ outcome: { events: unknown[] } | { rejected: string }; decided?: unknown }> {
  const own = findNamed(`Aggregate "${aggregate.name}"`, 'command', aggregate.commands, name);
  const { input, stream } = await parseInput(aggregate, own, given);
  const loaded = evolve(aggregate, EMPTY_STREAM, toLogEvents(aggregate, stream, history, now));

  let decided: unknown;
  const command: Command = { ...own, decide: async (...given) => (decided = await own.decide(...given)) };
  const request = { aggregate, command, stream, input, services, limit: new AbortController() };
  try {
    const { events } = await decide(
      { ...request, metadata: metadata && toJson('The metadata', metadata), recordedAt: now.getTime() },
      loaded,
    );
    const stored = events.map(({ type, data }) => ({ type, data: JSON.parse(data) as unknown }));
    return { outcome: { events: stored }, decided: asJson(decided) };
  } catch (error) {
    if (hasCode(error, 'rejected')) return { outcome: { rejected: error.message } };
    throw error;
  }
}

/** Folding them is what checks their data, as it is for the events in a real log. */
function toLogEvents(
  aggregate: Aggregate,
  stream: string,
  history: readonly PastEvent<EventSchemas>[],
  now: Date,
): LogEvent[] {
  const checker = new EventChecker({ aggregates: [aggregate], projections: [], reactions: [] }, true);
  return history.map((past, revision) => {
    const label = `Event ${revision + 1}`;
    const { event, bytes } = checker.check(label, asStored(label, [aggregate.events], { ...past, stream }));
    const [data, metadata] = [JSON.parse(event.data) as unknown, JSON.parse(event.metadata ?? '{}') as Metadata];
    const place = { stream, revision, position: toPosition(revision + 1) };
    return { ...event, ...place, data, metadata, bytes, recordedAt: event.recordedAt ?? now.getTime() };
  });
}

function asJson(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value));
}
